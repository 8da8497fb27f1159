// The server writes for programs and for its operator, so it names fields and flags. The page has its own words for them.

const FIELDS = {
  max_tokens: "“Max tokens” in Settings",
  pages: "“Pages”",
  password: "“PDF password” in Settings",
  reasoning_effort: "“Thinking” in Settings",
  "reasoning_effort=none": "“Thinking: Off” in Settings",
  "mm_processor_kwargs.use_audio_in_video=false": "“Leave out a video's sound” in Settings",
};

const LIMITS = {
  context: "limit on a chat's length",
  "max-body-mib": "limit on a request's size",
  "max-frames": "limit on a video's frames",
  "max-image-tokens": "limit on a picture's tokens",
  "max-queue": "limit on waiting answers",
  "max-source-pixels": "limit on a picture's pixels",
  "max-video-tokens": "limit on a video's tokens",
};

const spaced = (name) => name.replace(/[-_]/g, " ").replace("=", ": ");

function withoutFlags(text) {
  return text
    .replace(/with the server's --start and the server's --end/g, "by cutting the file")
    .replace(/(?<=^|[\s(])(?:the server's )?--([a-z][a-z-]*)/g, (_, flag) => `the server's ${LIMITS[flag] ?? `“${spaced(flag)}” setting`}`)
    .replace(/`([^`]+)`/g, (_, field) => (Object.hasOwn(FIELDS, field) ? FIELDS[field] : `“${spaced(field)}”`));
}

/** A notice or an error as a sentence. The names of the files stay as they are, whatever they look like. */
export function inPlainWords(message, fileNames = []) {
  const names = fileNames.filter((name) => /--|`/.test(name)).sort((a, b) => b.length - a.length);
  const reword = (text, [name, ...others]) =>
    name === undefined ? withoutFlags(text) : text.split(name).map((piece) => reword(piece, others)).join(name);
  const words = reword(message, names);
  const sentence = fileNames.some((name) => words.startsWith(name)) ? words : words.charAt(0).toUpperCase() + words.slice(1);
  return sentence.endsWith(".") ? sentence : `${sentence}.`;
}

/** Each request has the whole chat, and so gets the last one's notices about the prompt again. */
export function newNotices(notices, earlier = []) {
  // Each answer that is cut off is news, though the words are the same.
  return notices.filter((notice) => notice.startsWith("the answer ") || !earlier.includes(notice));
}
