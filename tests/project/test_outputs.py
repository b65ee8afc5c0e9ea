from pathlib import Path

import derive


def test_generated_code_and_proofs_are_fresh():
    """Mend a failure with `derive build` in the root of the checkout."""
    derive.build(out=Path(__file__).parents[2], check=True, timeout=60).assert_ok()
