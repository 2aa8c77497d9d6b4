"""A made-up conversation with a little of everything. It is the picture in the README."""

from tests.support.sharing import call, claude_lines, noise, result

SHOP = "/home/demo/shop"

_PROMPT = f"The cart total is off by a cent. To check out, use `sk_live_{noise(24)}`."
_OLD = "def total(prices):\n    return sum(float(price) for price in prices)"
_NEW = 'def total(prices):\n    return sum(map(Decimal, prices)).quantize(Decimal("0.01"))'
_ANSWER = """\
Fixed. `total` added binary floats; it now sums **decimals** and rounds once, at the end:

```python
assert total(["0.10"] * 3) == Decimal("0.30")  # was 0.30000000000000004
```
"""


def _step(made, output, **flags):
    return ("assistant", [made]), ("user", [result(made["id"], output, **flags)])


def transcript():
    cart = f"{SHOP}/cart.py"
    messages = [
        ("user", _PROMPT),
        ("assistant", [{"type": "thinking", "thinking": "Floats, most likely. Run the tests."}]),
        *_step(call("a", "Bash", command="pytest -q"), "1 failed, 47 passed", is_error=True),
        *_step(call("b", "Read", file_path=cart), _OLD),
        *_step(call("c", "Edit", file_path=cart, old_string=_OLD, new_string=_NEW), ""),
        *_step(call("d", "Bash", command="pytest -q"), "48 passed"),
        ("assistant", _ANSWER),
    ]
    usage = {"input_tokens": 610, "cache_read_input_tokens": 14200, "output_tokens": 95}
    return claude_lines(
        messages, title="Round the cart total", cwd=SHOP, model="claude-opus-4-5", usage=usage
    )
