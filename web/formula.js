// Tells formulas from prices and from escaped brackets.

import { element } from "./dom.js";
import { texToMathml } from "./tex.js";

export const FORMULA_START = /(?<opening>\$\$?|\\[[(]|\\begin(?=\{))/;

const SIGNS_OF_TEX = /[\\^_={}<>]/;

function isBetweenDollars(tex, before, after) {
  if (/[\w$]/.test(before) || /[\d$]/.test(after)) return false;
  // Qwen writes "$ x $". With a space on one side only, it is "$5 and $10".
  if (/^\s/.test(tex) !== /\s$/.test(tex)) return /^\D/.test(tex) && /\\[a-z]{2}/.test(tex);
  if (/^\s/.test(tex)) return SIGNS_OF_TEX.test(tex) || (/[a-z]|^\s*[\d.]+\s*$/i.test(tex) && !/[a-z]{3}|\b(or|to)\b/i.test(tex));
  // These are "$HOME/$USER" and "$5 or 10$".
  if (/[/:,;-]$/.test(tex) && /\w/.test(after)) return false;
  return SIGNS_OF_TEX.test(tex) || !/^[\d.,]+\S* .*[a-z]{2}/i.test(tex);
}

/** In prose, "$$" says that something is expensive. */
function isBetweenDoubleDollars(tex) {
  return SIGNS_OF_TEX.test(tex) || /^ *\n[^]*\n *$/.test(tex) || !/\n\s*\n|[a-z]{2} [a-z]{3}|[a-z]{3} [a-z]{2}/i.test(tex);
}

/** Markdown escapes a citation as "\[1\]". */
function isBetweenBrackets(tex, before, after) {
  return SIGNS_OF_TEX.test(tex) || /^\s[^]*\s$/.test(tex) || /[+/*]/.test(tex) || (/^\n?$/.test(before) && /^\n?$/.test(after));
}

// No formula holds a backtick, so none reaches into code.
const FORMS = [
  { pattern: /\$\$((?:\\[^`]|[^\\`$]|\$(?!\$)){1,8000}?)\$\$/y, isDisplayed: true, holds: isBetweenDoubleDollars },
  { pattern: /\$((?:\\[^`\n]|[^\\`$\n]){1,2000})\$/y, holds: isBetweenDollars },
  { pattern: /\\\[((?:\\[^`[]|[^\\`]){1,8000}?)\\\]/y, isDisplayed: true, holds: isBetweenBrackets },
  { pattern: /\\\(((?:\\[^`(]|[^\\`]){1,2000}?)\\\)/y, holds: () => true },
  { pattern: /(\\begin\{((?:align|equation|gather|multline)\*?)\}[^`]{1,8000}?\\end\{\2\})/y, isDisplayed: true, holds: () => true },
];

/** The formula that starts at this place, if one does: its `source`, its `tex`, and whether it `isDisplayed`. */
export function formulaAt(text, start, dollarsOnly) {
  if (dollarsOnly && text[start] !== "$") return undefined;
  for (const { pattern, isDisplayed = false, holds } of FORMS) {
    pattern.lastIndex = start;
    const [source, tex] = pattern.exec(text) ?? [];
    if (tex?.trim() && holds(tex, text.charAt(start - 1), text.charAt(start + source.length))) return { source, tex, isDisplayed };
  }
  return undefined;
}

/** A formula that cannot be drawn in full is shown as it was written, since a part of it would mislead. */
export function renderFormula({ source, tex, isDisplayed }) {
  const className = isDisplayed ? "display" : "";
  const math = texToMathml(tex, isDisplayed);
  return math ? element("span", { className }, math) : element("code", { className }, source);
}
