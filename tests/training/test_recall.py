import nerlift
from nerlift.nn.calibration import calibration_error


def f1(tagger, sentences):
    metric = nerlift.SpanF1(tagger.labels)
    return float(
        metric([each.spans for each in tagger.predict(sentences)], [s.spans for s in sentences])["f1"]
    )


def test_a_shy_tagger_gets_its_recall_back_and_honest_scores(news_model, news):
    tagger = nerlift.load(news_model)
    network, usual = tagger.model.network, f1(tagger, news)
    network.head.add_bonus(-7)
    shy = f1(tagger, news)
    assert nerlift.boost_recall(network, news[:50]) == 0 and f1(tagger, news) == shy < usual - 0.05
    assert nerlift.boost_recall(network, news) == 3 and f1(tagger, news) > shy + 0.03
    judged = [
        (score, span in gold.spans)
        for gold, found in zip(news, tagger.predict(news), strict=True)
        for span, score in zip(found.spans, found.scores, strict=True)
    ]
    assert calibration_error(*zip(*judged, strict=True)) < 0.05


def test_an_eager_tagger_is_left_alone(news_model, news):
    tagger = nerlift.load(news_model)
    tagger.model.network.head.add_bonus(4)
    before = tagger.tag(news)
    assert nerlift.boost_recall(tagger.model.network, news) == 0 and tagger.tag(news) == before
