import pytest

import nerlift


@pytest.fixture(scope="module")
def tagger(news_model):
    return nerlift.load(news_model)


@pytest.fixture(params=["news_model", "hub_tagger"])
def either_base(request):
    return nerlift.load(request.getfixturevalue(request.param))
