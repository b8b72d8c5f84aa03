"""How eagerly work is fused, from the variable TENFERRO_FUSION."""

import os

# A chain of pending operations is cut once it is this long, at a place where one was cut before.
SOFT_DEPTH = 96

fusion = "auto"
depth_limit = SOFT_DEPTH


def set_fusion(mode: str) -> None:
    global fusion, depth_limit
    if mode not in ("auto", "always", "off"):
        raise ValueError(f"TENFERRO_FUSION is {mode!r}; expected 'auto', 'always' or 'off'")
    fusion, depth_limit = mode, 0 if mode == "off" else SOFT_DEPTH


set_fusion(os.environ.get("TENFERRO_FUSION", "").strip().lower() or "auto")
