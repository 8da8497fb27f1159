// The TeX that models write, as MathML. Its text becomes only text nodes, and never a tag or an attribute.

import * as symbols from "./tex_symbols.js";

const MOST_DEPTH = 60;
const TOKEN = /\\[a-zA-Z]+|\\[^]|[^]/gu;
const ROW_ENDS = new Set([undefined, "}", "&", "\\\\", "\\end", "\\right"]);
const PLAIN_SIGNS = new Map([["-", "−"], ["*", "∗"]]);

// `columns` is repeated as often as needed.
const ENVIRONMENTS = new Map(Object.entries({
  matrix: {}, smallmatrix: {}, array: {},
  pmatrix: { fences: "()" }, bmatrix: { fences: "[]" }, Bmatrix: { fences: "{}" }, vmatrix: { fences: "||" }, Vmatrix: { fences: "‖‖" },
  cases: { fences: "{", columns: "l" }, dcases: { fences: "{", columns: "l", isDisplayed: true },
  ...Object.fromEntries(["align", "aligned", "split"].map((name) => [name, { columns: "rl", isDisplayed: true }])),
  ...Object.fromEntries(["equation", "gather", "gathered", "multline"].map((name) => [name, { isDisplayed: true }])),
}));

class UnknownTex extends Error {}

function node(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const row = (nodes) => (nodes.length === 1 ? nodes[0] : node("mrow", {}, ...nodes));
const space = (ems) => node("mspace", { width: `${ems}em` });
const upright = (text) => node("mi", { mathvariant: "normal" }, text);
const stretched = (fence) => node("mo", { stretchy: true, symmetric: true, lspace: 0, rspace: 0 }, fence);
const fenced = ([open, close], ...inside) => node("mrow", {}, ...(open ? [stretched(open)] : []), ...inside, ...(close ? [stretched(close)] : []));
const styled = (isDisplayed, ...nodes) => node("mstyle", { displaystyle: isDisplayed, scriptlevel: 0 }, ...nodes);
const binomial = (top, bottom) => fenced("()", node("mfrac", { linethickness: 0 }, top, bottom));

// Atoms whose scripts stand above and below them, and the names of functions, which a small space follows.
const stacked = new WeakSet();
const functions = new WeakSet();

function marked(atom, ...kinds) {
  for (const kind of kinds) kind.add(atom);
  return atom;
}

const limitName = (name) => marked(node("mo", { movablelimits: true, lspace: 0, rspace: 0 }, name), stacked, functions);
const brace = (tag, sign) => (tex) => marked(node(tag, {}, tex.argument(), node("mo", { stretchy: true }, sign)), stacked);
const framed = (kind) => (tex) => node("mrow", { class: kind }, tex.argument());
const script = (tag) => (tex) => node(tag, {}, ...[tex.argument(), tex.argument()].reverse());
const arrow = (sign) => (tex) => {
  const below = tex.option() ?? row([]);
  return node("munderover", {}, node("mo", { stretchy: true }, sign), below, row([space(0.4), tex.argument(), space(0.4)]));
};
const fraction = (tex) => node("mfrac", {}, tex.argument(), tex.argument());

const COMMANDS = new Map(Object.entries({
  frac: fraction,
  dfrac: (tex) => styled(true, fraction(tex)),
  cfrac: (tex) => styled(true, fraction(tex)),
  tfrac: (tex) => styled(false, fraction(tex)),
  binom: (tex) => binomial(tex.argument(), tex.argument()),
  dbinom: (tex) => styled(true, binomial(tex.argument(), tex.argument())),
  sqrt: (tex) => {
    const degree = tex.option();
    return degree ? node("mroot", {}, tex.argument(), degree) : node("msqrt", {}, tex.argument());
  },
  left: (tex) => {
    const open = tex.fence();
    const inside = tex.sequence();
    tex.expect("\\right");
    return fenced([open, tex.fence()], ...inside);
  },
  middle: (tex) => stretched(tex.fence()),
  begin: (tex) => tex.environment(),
  operatorname: (tex) => {
    const hasLimits = tex.accept("*");
    const name = tex.text().replace(/\s/g, "");
    return hasLimits ? limitName(name) : marked(upright(name), functions);
  },
  mathop: (tex) => marked(tex.argument(), stacked, functions),
  overset: script("mover"),
  stackrel: script("mover"),
  underset: script("munder"),
  overbrace: brace("mover", "⏞"),
  underbrace: brace("munder", "⏟"),
  overline: framed("overline"),
  underline: framed("underline"),
  boxed: framed("boxed"),
  cancel: framed("cancel"),
  xrightarrow: arrow("→"),
  xleftarrow: arrow("←"),
  phantom: (tex) => node("mphantom", {}, tex.argument()),
  not: (tex) => node("mo", {}, `${tex.argument().textContent}\u0338`.normalize()),
  bmod: () => node("mo", { lspace: "0.22em", rspace: "0.22em" }, "mod"),
  mod: () => node("mo", { lspace: "0.67em", rspace: "0.33em" }, "mod"),
  pmod: (tex) => row([space(0.67), fenced("()", upright("mod"), space(0.33), tex.argument())]),
  tag: (tex) => row([space(2), node("mtext", {}, `(${tex.text()})`)]),
  nonumber: () => row([]),
  notag: () => row([]),
  substack: (tex) => {
    tex.expect("{");
    const table = tex.table({ className: "tight" });
    tex.expect("}");
    return table;
  },
}).map(([name, read]) => [`\\${name}`, read]));

class Parser {
  #tokens;
  #at = 0;
  #depth = 0;
  #font;

  constructor(tex) {
    this.#tokens = tex.match(TOKEN) ?? [];
  }

  peek() {
    while (/^\s$/.test(this.#tokens[this.#at] ?? "")) ++this.#at;
    return this.#tokens[this.#at];
  }

  take() {
    if (this.peek() === undefined) throw new UnknownTex();
    return this.#tokens[this.#at++];
  }

  accept(token) {
    return this.peek() === token && Boolean(++this.#at);
  }

  expect(token) {
    if (!this.accept(token)) throw new UnknownTex();
  }

  /** The nodes up to the end of a group or a cell, or up to `end`. */
  sequence(end) {
    const font = this.#font;
    const nodes = [];
    for (let token; !ROW_ENDS.has((token = this.peek())) && token !== end; ) {
      if (symbols.FONT_SWITCHES.has(token)) {
        this.#font = symbols.FONT_SWITCHES.get(this.take());
      } else if (token === "\\displaystyle" || token === "\\textstyle") {
        nodes.push(styled(this.take() === "\\displaystyle", ...this.#nested(() => this.sequence(end))));
      } else if (token === "\\over" || token === "\\choose") {
        this.take();
        const parts = [row(nodes.splice(0)), row(this.#nested(() => this.sequence(end)))];
        nodes.push(token === "\\over" ? node("mfrac", {}, ...parts) : binomial(...parts));
      } else {
        this.#addScripted(nodes);
      }
    }
    this.#font = font;
    return nodes;
  }

  /** Without braces it is one token, so "x^23" raises only the 2. */
  argument() {
    return this.#nested(() => this.#atom(this.take()));
  }

  option() {
    if (!this.accept("[")) return undefined;
    const nodes = this.#nested(() => this.sequence("]"));
    this.expect("]");
    return row(nodes);
  }

  fence() {
    const token = this.take();
    const fence = { ".": "", "<": "⟨", ">": "⟩" }[token] ?? symbols.FENCES.get(token);
    if (fence === undefined) throw new UnknownTex();
    return fence;
  }

  /** An argument that is words, and not a formula. */
  text() {
    this.expect("{");
    let text = "";
    for (let depth = 1; ; ) {
      const token = this.#tokens[this.#at++];
      if (token === "{" || token === "}") depth += token === "{" ? 1 : -1;
      else if (symbols.SPACES.has(token)) text += " ";
      else if (/^\\[%$#&_{}]$|^[^\\$]$/u.test(token ?? "")) text += token.replace("\\", "");
      else throw new UnknownTex();
      if (depth === 0) return text;
    }
  }

  environment() {
    const name = this.text().replace(/\s/g, "");
    const kind = ENVIRONMENTS.get(name.replace(/\*$/, ""));
    if (!kind) throw new UnknownTex();
    const columns = name === "array" ? this.text().replace(/\s/g, "") : kind.columns;
    const table = this.table({ ...kind, columns, className: kind.columns === "rl" ? "aligned" : "" });
    this.expect("\\end");
    if (this.text().replace(/\s/g, "") !== name) throw new UnknownTex();
    return kind.fences ? fenced(kind.fences, table) : table;
  }

  /** Rows and cells. If `mayBeBare`, a single cell is given without a table. */
  table({ columns = "c", isDisplayed = false, className = "", mayBeBare = false }) {
    if (!/^\|*([lcr]\|*)+$/.test(columns)) throw new UnknownTex();
    const classes = [...columns.matchAll(/(\|*)([lcr])(\|*)/g)].map(([, before, side, after]) => `${side} ${before && "bar-before"} ${after && "bar-after"}`);
    const rows = [];
    do {
      if (rows.length && /^\[[\d. -]+(pt|em|ex|mm|cm)\]/.test(this.#tokens.slice(this.#at, this.#at + 12).join(""))) this.option();
      const isRuled = this.accept("\\hline");
      const cells = [];
      do cells.push(this.sequence());
      while (this.accept("&"));
      rows.push({ isRuled, cells });
    } while (this.accept("\\\\"));
    if (mayBeBare && rows.length === 1 && rows[0].cells.length === 1) return row(rows[0].cells[0]);
    const last = rows.at(-1);
    const isClosed = last.cells.length === 1 && !last.cells[0].length && rows.pop().isRuled;
    // After an empty start, a cell's first sign is spaced as one between two terms.
    const lead = (index) => (className === "aligned" && index % 2 ? [node("mi", {})] : []);
    return node("mtable", { displaystyle: isDisplayed, class: className }, ...rows.map(({ isRuled, cells }, index) =>
      node("mtr", { class: `${isRuled ? "ruled" : ""} ${isClosed && index === rows.length - 1 ? "closed" : ""}` },
           ...cells.map((cell, column) => node("mtd", { class: classes[column % classes.length] }, node("mrow", {}, ...lead(column), ...cell))))));
  }

  #nested(read) {
    if (++this.#depth > MOST_DEPTH) throw new UnknownTex();
    const result = read();
    --this.#depth;
    return result;
  }

  #addScripted(nodes) {
    const before = nodes.at(-1);
    const base = ["^", "_", "'"].includes(this.peek()) ? row([]) : this.#number() ?? this.argument();
    // A sign after another one, as in "x = -1", is a prefix.
    const isAfterSign = before?.localName === "mo" && !/^[)\]}⟩⌋⌉|‖!]$/.test(before.textContent);
    if (isAfterSign && base.localName === "mo" && /^[−+±∓]$/.test(base.textContent)) base.setAttribute("form", "prefix");
    if (this.accept("\\limits")) marked(base, stacked).setAttribute("movablelimits", false);
    if (this.accept("\\nolimits")) stacked.delete(base);

    let below;
    let above;
    const primes = [];
    for (;;) {
      if (!above && this.accept("'")) primes.push(upright("′"));
      else if (!above && this.accept("^")) above = this.argument();
      else if (!below && this.accept("_")) below = this.argument();
      else break;
    }
    if (["^", "_"].includes(this.peek())) throw new UnknownTex();
    // A prime's character is raised already, so it joins only other scripts.
    if (primes.length && (above || below)) above = row([...primes.splice(0), ...(above ? [above] : [])]);
    const tags = stacked.has(base) ? ["munder", "mover", "munderover"] : ["msub", "msup", "msubsup"];
    const isFunction = functions.has(base);
    if (isFunction && before && !["mo", "mspace"].includes(before.localName)) nodes.push(space(0.17));
    nodes.push(below || above ? node(tags[below && above ? 2 : above ? 1 : 0], {}, base, ...[below, above].filter(Boolean)) : base, ...primes);
    if (isFunction && !["(", "[", "\\left"].includes(this.peek())) nodes.push(space(0.17));
  }

  #number() {
    const number = this.#tokens.slice(this.#at, this.#at + 50).join("").match(/^\d+(\.\d+)?/)?.[0];
    if (!number) return undefined;
    this.#at += number.length;
    return node("mn", {}, symbols.inFont(number, this.#font));
  }

  #letter(text, isUpright = false) {
    return this.#font || isUpright ? upright(symbols.inFont(text, this.#font)) : node("mi", {}, text);
  }

  #atom(token) {
    if (token === "{") {
      const nodes = this.sequence();
      this.expect("}");
      // As in "1{,}000", braces take away a sign's spaces.
      return nodes.length === 1 && nodes[0].localName === "mo" && nodes[0].textContent === "," ? upright(",") : row(nodes);
    }
    if (COMMANDS.has(token)) return COMMANDS.get(token)(this);
    if (symbols.FONTS.has(token)) {
      const font = this.#font;
      this.#font = symbols.FONTS.get(token);
      const argument = this.argument();
      this.#font = font;
      return argument;
    }
    if (symbols.TEXT_STYLES.has(token)) return node("mtext", { class: symbols.TEXT_STYLES.get(token) }, this.text().replace(/\s+/g, "\u00a0"));
    if (symbols.ACCENTS.has(token) || symbols.WIDE_ACCENTS.has(token)) {
      const sign = node("mo", { stretchy: symbols.WIDE_ACCENTS.has(token) }, symbols.ACCENTS.get(token) ?? symbols.WIDE_ACCENTS.get(token));
      if (token === "\\vec") sign.setAttribute("mathsize", "70%");
      return node("mover", { accent: true }, this.argument(), sign);
    }
    const size = symbols.FENCE_SIZES.get(token.replace(/(?<=g)[lrm]$/, ""));
    if (size) return node("mo", { stretchy: true, symmetric: true, minsize: `${size}em`, maxsize: `${size}em` }, this.fence());
    return this.#symbol(token);
  }

  #symbol(token) {
    if (symbols.LETTERS.has(token)) return this.#letter(symbols.LETTERS.get(token));
    if (symbols.UPRIGHT.has(token)) return this.#letter(symbols.UPRIGHT.get(token), true);
    if (symbols.OPERATORS.has(token)) return node("mo", { stretchy: false }, symbols.OPERATORS.get(token));
    if (symbols.FENCES.has(token)) return node("mo", { stretchy: false, lspace: 0, rspace: 0 }, symbols.FENCES.get(token));
    if (symbols.SUMS.has(token)) return marked(node("mo", {}, symbols.SUMS.get(token)), stacked);
    if (symbols.INTEGRALS.has(token)) return node("mo", {}, symbols.INTEGRALS.get(token));
    if (symbols.LIMIT_NAMES.has(token)) return limitName(symbols.LIMIT_NAMES.get(token));
    if (symbols.FUNCTION_NAMES.has(token)) return marked(upright(symbols.FUNCTION_NAMES.get(token)), functions);
    if (symbols.SPACES.has(token)) return space(Number(symbols.SPACES.get(token)));
    if (/^[\\}&^_$#]/.test(token)) throw new UnknownTex();
    if (/\d/.test(token)) return node("mn", {}, symbols.inFont(token, this.#font));
    if (/\p{L}/u.test(token)) return this.#letter(token);
    return /[.%°]/.test(token) ? upright(token) : node("mo", { stretchy: false }, PLAIN_SIGNS.get(token) ?? token);
  }
}

/** Undefined if the formula is broken, or has anything that is not known here. */
export function texToMathml(tex, isDisplayed) {
  try {
    const parser = new Parser(tex);
    const isAligned = /(?<!\\)&/.test(tex);
    const body = parser.table({ isDisplayed, mayBeBare: true, ...(isAligned && { columns: "rl", className: "aligned" }) });
    parser.expect(undefined);
    return node("math", { display: isDisplayed ? "block" : "inline" }, node("semantics", {}, body, node("annotation", { encoding: "application/x-tex" }, tex)));
  } catch (error) {
    if (error instanceof UnknownTex) return undefined;
    throw error;
  }
}
