"""The themes, the colours of categories, and the colour maps."""

THEMES = {
    "light": {
        "border": "#e9ebef",
        "floor": "#fdfcf9",
        "wall": "#566074",
        "grid": "#d9dde4",
        "ink": "#1d2433",
        "faint": "#98a1b1",
        "accent": "#2f6fde",
        "good": "#12a07c",
        "warn": "#e39a14",
        "bad": "#dc4437",
    },
    "dark": {
        "border": "#0d1017",
        "floor": "#181d28",
        "wall": "#5d6a84",
        "grid": "#2c3446",
        "ink": "#e6eaf2",
        "faint": "#737f96",
        "accent": "#62a0ff",
        "good": "#34c9a0",
        "warn": "#f5b942",
        "bad": "#ff6b5e",
    },
}

# The hues of Okabe and Ito's colour-blind-safe set, at lightnesses that show on both floors.
PALETTE = ("#2f80d9", "#e8960c", "#12a583", "#d1477a", "#62bfee", "#a8541b", "#b9a0e8", "#8a8f98")

NAMES = {
    "black": "#000000",
    "white": "#ffffff",
    "gray": "#8a8f98",
    "grey": "#8a8f98",
    "red": "#dc4437",
    "orange": "#e8960c",
    "yellow": "#edcf3a",
    "green": "#3fa650",
    "teal": "#12a583",
    "cyan": "#3cc4dc",
    "blue": "#2f80d9",
    "purple": "#8d5fd3",
    "magenta": "#cf4bc0",
    "pink": "#ee8fb5",
    "brown": "#a8541b",
    "none": "#00000000",
}

# Evenly spaced stops. Those for maps begin transparent, so that either theme's floor shows.
COLORMAPS = {
    "tide": ("#6247c9", "#2f7fd6", "#16a8a5", "#6bbf4e", "#e6bb1e"),
    "pace": ("#dc3545", "#ee8a24", "#b9b04a", "#2fa9ab", "#2f78dc"),
    "balance": ("#2a6fdb", "#72a0d8", "#a5a7ad", "#dd9468", "#d9480f"),
    "wheel": ("#2f80d9", "#12a583", "#c9b21f", "#ea7a1e", "#d9467c", "#8d5fd3", "#2f80d9"),
    "heat": ("#f6c44500", "#f5b03c70", "#ef7d32b0", "#dc4446dc", "#b0226eff"),
    "water": ("#4fb8e800", "#3d9be088", "#3562d6ff"),
    "leaf": ("#6dbb5a00", "#58ae5588", "#2c8f4eff"),
    "haze": ("#9a7be800", "#9270e466", "#8352dccc"),
}
