// Small values that the browser keeps. It may be set to keep none, and then they last as long as the page.

function memoryIn(storage) {
  const held = new Map();
  return {
    get(name) {
      try {
        return held.get(name) ?? JSON.parse(window[storage].getItem(`foveal.${name}`));
      } catch {
        return null;
      }
    },
    set(name, value) {
      try {
        window[storage].setItem(`foveal.${name}`, JSON.stringify(value));
        held.delete(name);
      } catch {
        held.set(name, value);
      }
    },
  };
}

export const browserMemory = memoryIn("localStorage");
export const tabMemory = memoryIn("sessionStorage");
