// What TeX's names stand for.

/** Reads "name value name value". */
function table(pairs) {
  const words = pairs.trim().split(/\s+/);
  return new Map(words.flatMap((word, index) => (index % 2 ? [] : [[`\\${word}`, words[index + 1]]])));
}

const names = (words) => new Map(words.split(" ").map((word) => [`\\${word}`, word.replace(/(?<=lim)(?=sup|inf)|(?<=arg)(?=m)/, "\u2009")]));

export const LETTERS = table(`
  alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ vartheta ϑ iota ι kappa κ varkappa ϰ lambda λ
  mu μ nu ν xi ξ omicron ο pi π varpi ϖ rho ρ varrho ϱ sigma σ varsigma ς tau τ upsilon υ phi ϕ varphi φ chi χ psi ψ omega ω
  imath ı jmath ȷ partial ∂ ell ℓ hbar ℏ`);

export const UPRIGHT = table(`
  Gamma Γ Delta Δ Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ Upsilon Υ Phi Φ Psi Ψ Omega Ω infty ∞ nabla ∇ emptyset ∅ varnothing ∅
  aleph ℵ Re ℜ Im ℑ wp ℘ angle ∠ triangle △ square □ Box □ blacksquare ■ top ⊤ bot ⊥ forall ∀ exists ∃ nexists ∄ neg ¬ lnot ¬
  degree ° checkmark ✓ prime ′ dagger † ddagger ‡ ldots … dots … dotsc … cdots ⋯ dotsb ⋯ vdots ⋮ ddots ⋱ S § pounds £
  % % $ $ # # & & _ _`);

export const OPERATORS = table(`
  times × div ÷ cdot ⋅ pm ± mp ∓ ast ∗ star ⋆ circ ∘ bullet ∙ oplus ⊕ ominus ⊖ otimes ⊗ odot ⊙ cap ∩ cup ∪ sqcup ⊔ setminus ∖
  wedge ∧ land ∧ vee ∨ lor ∨ diamond ⋄ le ≤ leq ≤ ge ≥ geq ≥ leqslant ⩽ geqslant ⩾ lt < gt > ne ≠ neq ≠ ll ≪ gg ≫ approx ≈
  sim ∼ simeq ≃ cong ≅ equiv ≡ propto ∝ asymp ≍ doteq ≐ triangleq ≜ coloneqq ≔ lesssim ≲ gtrsim ≳ prec ≺ succ ≻ preceq ⪯
  succeq ⪰ in ∈ notin ∉ ni ∋ subset ⊂ supset ⊃ subseteq ⊆ supseteq ⊇ subsetneq ⊊ nsubseteq ⊈ perp ⟂ parallel ∥ mid ∣ nmid ∤
  vdash ⊢ dashv ⊣ models ⊨ colon : therefore ∴ because ∵ to → rightarrow → gets ← leftarrow ← leftrightarrow ↔ Rightarrow ⇒
  Leftarrow ⇐ Leftrightarrow ⇔ longrightarrow ⟶ longleftarrow ⟵ longleftrightarrow ⟷ Longrightarrow ⟹ Longleftarrow ⟸
  Longleftrightarrow ⟺ implies ⟹ impliedby ⟸ iff ⟺ mapsto ↦ longmapsto ⟼ hookrightarrow ↪ uparrow ↑ downarrow ↓ nearrow ↗
  searrow ↘ rightleftharpoons ⇌`);

export const FENCES = new Map([
  ...table(`{ { } } lbrace { rbrace } lbrack [ rbrack ] langle ⟨ rangle ⟩ lfloor ⌊ rfloor ⌋ lceil ⌈ rceil ⌉ vert | lvert | rvert |
            | ‖ Vert ‖ lVert ‖ rVert ‖ backslash \\`),
  ...[..."()[]|/"].map((fence) => [fence, fence]),
]);

/** In a displayed formula, their limits stand above and below. */
export const SUMS = table(`sum ∑ prod ∏ coprod ∐ bigcup ⋃ bigcap ⋂ bigvee ⋁ bigwedge ⋀ bigoplus ⨁ bigotimes ⨂ bigsqcup ⨆`);
export const LIMIT_NAMES = names("lim limsup liminf max min sup inf det gcd Pr argmax argmin");

export const INTEGRALS = table(`int ∫ iint ∬ iiint ∭ oint ∮`);
export const FUNCTION_NAMES = names("sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth exp log ln lg arg deg dim hom ker");

export const ACCENTS = table(`hat ˆ check ˇ tilde ˜ acute ´ grave \` dot ˙ ddot ¨ breve ˘ bar ¯ vec → mathring ˚`);
export const WIDE_ACCENTS = table(`widehat \u0302 widetilde \u0303 overrightarrow → overleftarrow ←`);

/** In ems. */
export const SPACES = new Map([...table(`, .17 thinspace .17 : .22 > .22 ; .28 ! 0 enspace .5 quad 1 qquad 2`), ["\\ ", ".33"], ["\\\n", ".33"], ["~", ".33"]]);
export const FENCE_SIZES = table(`big 1.2 Big 1.8 bigg 2.4 Bigg 3`);

export const FONTS = table(`
  mathrm upright mathbf bold boldsymbol boldItalic bm boldItalic mathit italic mathbb doubleStruck mathcal script mathscr script
  mathfrak fraktur mathsf sans mathtt monospace`);
/** These hold to the end of their group. */
export const FONT_SWITCHES = table(`rm upright bf bold it italic cal script sf sans tt monospace`);
export const TEXT_STYLES = table(`text plain textrm plain textnormal plain textsf plain mbox plain textbf bold textit italic emph italic texttt monospace`);

// Where Unicode's alphabets for mathematics start, and the letters that it had elsewhere before.
const ALPHABETS = {
  bold: { A: 0x1d400, 0: 0x1d7ce, Α: 0x1d6a8, α: 0x1d6c2 },
  italic: { A: 0x1d434, Α: 0x1d6e2, α: 0x1d6fc, older: "hℎ" },
  boldItalic: { A: 0x1d468, 0: 0x1d7ce, Α: 0x1d6a8, α: 0x1d736, older: "ϵ𝝐ϕ𝝓" },
  script: { A: 0x1d49c, older: "BℬEℰFℱHℋIℐLℒMℳRℛeℯgℊoℴ" },
  fraktur: { A: 0x1d504, older: "CℭHℌIℑRℜZℨ" },
  doubleStruck: { A: 0x1d538, 0: 0x1d7d8, older: "CℂHℍNℕPℙQℚRℝZℤ" },
  sans: { A: 0x1d5a0, 0: 0x1d7e2 },
  monospace: { A: 0x1d670, 0: 0x1d7f6 },
};

/** Browsers have no fonts for formulas' alphabets, only these characters. */
export function inFont(text, font) {
  const { older = "", ...starts } = ALPHABETS[font] ?? {};
  const pairs = [...older];
  return text.replace(/[A-Za-z\dΑ-Ωα-ωϵϕ]/g, (character) => {
    if (pairs.includes(character)) return pairs[pairs.indexOf(character) + 1];
    const first = [..."αΑaA0"].find((start) => character >= start);
    const start = first === "a" ? starts.A + 26 : starts[first];
    return start && character <= "ω" ? String.fromCodePoint(start + character.codePointAt(0) - first.codePointAt(0)) : character;
  });
}
