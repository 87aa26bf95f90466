"""Threefry's rounds in C++, for both targets."""

from ..._primitives.threefry import PARITY, TURNS


def _round(k: int) -> str:
    turn, step = TURNS[k % 8], k // 4 + 1
    line = f"a += b, b = (b << {turn} | b >> {32 - turn}) ^ a;"
    return line if k % 4 < 3 else f"{line} a += key{step % 3}, b += key{(step + 1) % 3} + {step};"


#: Turns the unsigned counters `a` and `b` into random words, under the 64-bit `seed`.
ENCRYPT = "\n".join(
    [
        f"const unsigned key0 = seed >> 32, key1 = seed, key2 = key0 ^ key1 ^ {PARITY};",
        "a += key0, b += key1;",
        *map(_round, range(20)),
    ]
)
