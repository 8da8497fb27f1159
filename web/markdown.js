// The Markdown that models write, as DOM nodes. Images are shown as links, so an answer can make no request.

import { element } from "./dom.js";

const MOST_DEPTH = 12;
const FENCE = /^\s*(`{3,}|~{3,})[^`]*$/;
const HEADING = /^(#{1,6}) +(.*)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)([-*+]|\d{1,9}[.)]) +/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[ |:-]+$/;
const SPAN = new RegExp([
  /\\(?<escaped>[\\`*_~|[\]#>$:.+!=()-])/,
  /&(?<entity>amp|lt|gt|#\d{1,4});/,
  /(?<picture><!-- image -->)/,
  /(?<ticks>`{1,3})(?<code>.{1,2000}?)\k<ticks>/,
  /\*\*(?<strong>\S.{0,2000}?)\*\*(?!\*)/,
  /~~(?<del>\S.{0,2000}?)~~/,
  /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_](?:.{0,2000}?\S)??)\k<mark>(?!\w)/,
  /!?\[(?<label>[^\]]{1,2000})\]\((?<href>https?:\/\/[^\s)]{1,2000})\)/,
].map((part) => part.source).join("|"), "g");

function span({ escaped, entity, picture, code, label, href, strong, del, em }) {
  if (escaped) return escaped;
  if (entity) return { amp: "&", lt: "<", gt: ">" }[entity] ?? String.fromCodePoint(entity.slice(1));
  if (picture) return element("em", {}, "(picture)");
  if (code) return element("code", {}, code);
  if (href) return element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label);
  return element(strong ? "strong" : del ? "del" : "em", {}, ...spans(strong ?? del ?? em));
}

function spans(text) {
  const nodes = [];
  let done = 0;
  for (const match of text.matchAll(SPAN)) {
    nodes.push(text.slice(done, match.index), span(match.groups));
    done = match.index + match[0].length;
  }
  return [...nodes, text.slice(done)];
}

/** Removes and gives the first lines, as long as they pass. */
function takeWhile(lines, passes) {
  const end = lines.findIndex((line, index) => !passes(line, index));
  return lines.splice(0, end < 0 ? lines.length : end);
}

function code(lines) {
  const fence = lines.shift().match(FENCE)[1];
  const inside = takeWhile(lines, (line) => !line.trim().startsWith(fence));
  lines.shift();
  return element("pre", { tabIndex: 0 }, element("code", {}, inside.join("\n")));
}

function table(lines) {
  const [head, , ...rest] = takeWhile(lines, (line) => line.includes("|"));
  const row = (line, tag) => {
    const cells = line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
    return element("tr", {}, ...cells.map((cell) => element(tag, {}, ...spans(cell.trim()))));
  };
  return element("table", {}, row(head, "th"), ...rest.map((line) => row(line, "td")));
}

function list(lines, depth) {
  const numberOf = (line) => parseInt(line.match(ITEM)[2]);
  const start = numberOf(lines[0]);
  const made = isNaN(start) ? element("ul") : element("ol", { start });
  while (lines.length && ITEM.test(lines[0]) && isNaN(numberOf(lines[0])) === isNaN(start)) {
    const [marker, indent] = lines[0].match(ITEM);
    const first = lines.shift().slice(marker.length);
    const more = takeWhile(lines, (line) => !line.trim() || line.search(/\S/) > indent.length);
    const outdented = more.map((line) => line.slice(Math.min(marker.length, line.search(/\S|$/))));
    made.append(element("li", {}, ...blocks([first, ...outdented], depth + 1)));
  }
  return made;
}

function startsTable(lines, index) {
  return lines[index].includes("|") && TABLE_RULE.test(lines[index + 1] ?? "");
}

function block(lines, depth) {
  const [line] = lines;
  if (FENCE.test(line)) return code(lines);
  if (RULE.test(line)) return lines.shift() && element("hr");
  if (HEADING.test(line)) {
    const [, level, text] = lines.shift().match(HEADING);
    return element(`h${level.length}`, {}, ...spans(text));
  }
  if (depth < MOST_DEPTH && QUOTE.test(line)) {
    const quoted = takeWhile(lines, (next) => QUOTE.test(next)).map((next) => next.replace(QUOTE, ""));
    return element("blockquote", {}, ...blocks(quoted, depth + 1));
  }
  if (depth < MOST_DEPTH && ITEM.test(line)) return list(lines, depth);
  if (startsTable(lines, 0)) return table(lines);
  const isPlain = (next, index) =>
    next.trim() && ![FENCE, RULE, HEADING, QUOTE, ITEM].some((kind) => kind.test(next)) && !startsTable(lines, index);
  return element("p", {}, ...spans(takeWhile(lines, (next, index) => index === 0 || isPlain(next, index)).join("\n")));
}

function blocks(lines, depth) {
  const nodes = [];
  while (lines.length) lines[0].trim() ? nodes.push(block(lines, depth)) : lines.shift();
  return nodes;
}

export function renderMarkdown(text) {
  return blocks(text.split(/\r?\n/), 0);
}
