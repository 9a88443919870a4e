import pytest

from tests.formats.samples import WEBHOOK_SECRET, restore


@pytest.fixture
def open_sample(start_product, tmp_path, webhook):
    """With `migrate=False` the functions start on the data as it was stored, as they do in a deploy."""

    def start(sample, **options):
        expected = restore(sample, tmp_path / sample.name)
        config = {"webhook_url": webhook.url, "webhook_secret": WEBHOOK_SECRET}
        return start_product(sample.name, config=config, **options), expected

    return start
