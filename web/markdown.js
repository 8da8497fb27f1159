// The Markdown that models write, as DOM nodes. Images are shown as links, so an answer can make no request.

import { copyButton } from "./clipboard.js";
import { element } from "./dom.js";
import { FORMULA_START, formulaAt, renderFormula } from "./formula.js";

const MOST_DEPTH = 12;
const FENCE = /^\s*(`{3,}|~{3,})[^`]*$/;
const HEADING = /^(#{1,6}) +(.*)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)([-*+]|\d{1,9}[.)]) +/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[ |:-]+$/;
const MOST_FORMULA_LINES = 100;
const SPAN = new RegExp([
  /\\(?<escaped>[\\`*_~|[\]#>$:.+!=()-])/,
  /&(?<entity>amp|lt|gt|#\d{1,4});/,
  /(?<picture><!-- image -->)/,
  /(?<ticks>`{1,3})(?<code>.{1,2000}?)\k<ticks>/,
  /\*\*(?<strong>\S.{0,2000}?)\*\*(?!\*)/,
  /~~(?<del>\S.{0,2000}?)~~/,
  /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_](?:.{0,2000}?\S)??)\k<mark>(?!\w)/,
  /!?\[(?<label>[^\]]{1,2000})\]\((?<href>https?:\/\/[^\s)]{1,2000})\)/,
].map((part) => part.source).join("|"));
const SPAN_OR_FORMULA = new RegExp(`${FORMULA_START.source}|${SPAN.source}`, "g");

// Whether dollars alone mark formulas, in the text that is being rendered.
let dollarsOnly = false;

function span({ escaped, entity, picture, code, label, href, strong, del, em }) {
  if (escaped) return escaped;
  if (entity) return { amp: "&", lt: "<", gt: ">" }[entity] ?? String.fromCodePoint(entity.slice(1));
  if (picture) return element("em", {}, "(picture)");
  if (code) return element("code", {}, code);
  if (href) return element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label);
  return element(strong ? "strong" : del ? "del" : "em", {}, ...spans(strong ?? del ?? em));
}

/** Yields the `start` and `end` of each span, with its `formula` or its `groups`. */
function* findSpans(text) {
  for (let from = 0; ; ) {
    SPAN_OR_FORMULA.lastIndex = from;
    const match = SPAN_OR_FORMULA.exec(text);
    if (!match) return;
    const { index: start, groups, 0: source } = match;
    const formula = groups.opening && formulaAt(text, start, dollarsOnly);
    from = start + (formula?.source ?? source).length;
    if (formula || !groups.opening) yield { start, end: from, formula, groups };
    else if (/^\\[[(]/.test(source)) yield { start, end: from, groups: { escaped: source[1] } };
  }
}

function spans(text) {
  const nodes = [];
  let done = 0;
  for (const { start, end, formula, groups } of findSpans(text)) {
    const before = text.slice(done, start);
    // A displayed formula has a line of its own anyway.
    nodes.push(formula?.isDisplayed ? before.trimEnd() : before, formula ? renderFormula(formula) : span(groups));
    done = end + (formula?.isDisplayed ? text.slice(end).search(/\S|$/) : 0);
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
  const text = inside.join("\n");
  return element("div", { className: "code" }, copyButton(() => text, "Copy code"), element("pre", { tabIndex: 0 }, element("code", {}, text)));
}

/** A bar inside a formula, as in $|x|$, ends no cell. */
function cellsOf(line) {
  const row = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  const formulas = [...findSpans(row)].filter(({ formula }) => formula && !formula.source.includes(" | "));
  const bars = [...row.matchAll(/(?<!\\)\|/g)].map(({ index }) => index).filter((bar) => !formulas.some(({ start, end }) => start < bar && bar < end));
  return [-1, ...bars].map((bar, index) => row.slice(bar + 1, bars[index]));
}

function table(lines) {
  const [head, , ...rest] = takeWhile(lines, (line) => line.includes("|"));
  const row = (line, tag) => element("tr", {}, ...cellsOf(line).map((cell) => element(tag, {}, ...spans(cell.trim()))));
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

/** How many lines after this one belong to a displayed formula that opens in it. They may look like a list. */
function linesOfFormula(lines, index) {
  if (!/\$\$|\\\[|\\begin/.test(lines[index])) return 0;
  const text = lines.slice(index, index + MOST_FORMULA_LINES).join("\n");
  for (const { start, end } of findSpans(text)) {
    if (start >= lines[index].length) break;
    if (end > lines[index].length) return text.slice(0, end).split("\n").length - 1;
  }
  return 0;
}

function paragraph(lines) {
  const isPlain = (index) =>
    lines[index].trim() && ![FENCE, RULE, HEADING, QUOTE, ITEM].some((kind) => kind.test(lines[index])) && !startsTable(lines, index);
  let end = 0;
  do end += 1 + linesOfFormula(lines, end);
  while (end < lines.length && isPlain(end));
  return element("p", { dir: "auto" }, ...spans(lines.splice(0, end).join("\n")));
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
  return paragraph(lines);
}

function blocks(lines, depth) {
  const nodes = [];
  while (lines.length) lines[0].trim() ? nodes.push(block(lines, depth)) : lines.shift();
  return nodes;
}

export function renderMarkdown(text, options = {}) {
  dollarsOnly = Boolean(options.dollarsOnly);
  return blocks(text.split(/\r?\n/), 0);
}
