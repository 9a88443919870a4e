from random import Random

import pytest

from pushahead.sending.budget.token_bucket import TokenBucket


@pytest.mark.parametrize("seed", range(5))
def test_catching_up_after_a_hiccup_never_puts_a_second_over_the_rate(seed):
    random, bucket, now, sent = Random(seed), TokenBucket(0), 0.0, []
    while now < 20:
        now += 0.09 if random.random() < 0.02 else 0.01
        bucket.fill(1_000, now, excused=False)
        bucket.take(count := int(bucket.available()), now)
        sent.append((now, count))
        assert sum(count for at, count in sent[-150:] if at > now - 1) <= 1_001
    assert sum(count for _, count in sent) > 0.96 * 20_000
