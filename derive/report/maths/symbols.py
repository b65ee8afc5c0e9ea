"""The characters that formulas use, and their LaTeX commands."""

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "
    "varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega "
    "epsilon phi vartheta varrho varsigma varpi"
)
_SYMBOL_NAMES = (
    "partial nabla infty ell hbar prime ast star dagger top bot circ bullet pm cdot times sum int "
    "le ge ne approx in leftarrow rightarrow sim cdots ldots forall perp parallel"
)

LETTERS = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩϵϕϑϱςϖ", strict=True))
SYMBOLS = dict(zip(_SYMBOL_NAMES.split(), "∂∇∞ℓℏ′∗⋆†⊤⊥∘∙±·×∑∫≤≥≠≈∈←→∼⋯…∀⟂∥", strict=True))
COMMANDS = {character: f"\\{name}" for name, character in (LETTERS | SYMBOLS).items()} | {
    "−": "-",
    "‖": "\\|",
    "µ": "\\mu",
    "{": "\\{",
    "}": "\\}",
    "ℝ": "\\mathbb{R}",
    "ℤ": "\\mathbb{Z}",
}

# By command: the mark by itself, and the one that combines with a letter.
ACCENTS = {
    "hat": ("^", "\u0302"),
    "widehat": ("^", "\u0302"),
    "tilde": ("~", "\u0303"),
    "widetilde": ("~", "\u0303"),
    "bar": ("¯", "\u0304"),
    "overline": ("¯", "\u0305"),
    "dot": ("˙", "\u0307"),
    "ddot": ("¨", "\u0308"),
    "check": ("ˇ", "\u030c"),
    "breve": ("˘", "\u0306"),
    "vec": ("→", "\u20d7"),
}
# By command: how Unicode names its mathematical letters.
FONTS = {
    "mathrm": "",
    "mathit": "ITALIC",
    "mathbf": "BOLD",
    "boldsymbol": "BOLD ITALIC",
    "mathcal": "SCRIPT",
    "mathbb": "DOUBLE-STRUCK",
    "mathfrak": "FRAKTUR",
    "mathsf": "SANS-SERIF",
    "mathtt": "MONOSPACE",
}
