import pytest
import torch

from nerlift import AdaptedModule, AutoPsi
from nerlift.training.adapting.psi_search import weighted_choice


@pytest.mark.parametrize(
    ("scores", "psi"),
    [((0.5, 0.4, 0.3), 0.1), ((0.3, 0.4, 0.5), 1), ((0.5, 0.5, 0.5), 0.32), ((0.3, 0.5, 0.5), 0.57)],
)
def test_a_clear_winner_is_taken_and_a_tie_is_split(scores, psi):
    assert weighted_choice(dict(zip((0.1, 0.32, 1.0), scores, strict=True))) == psi


def test_the_search_costs_under_one_run_and_leaves_the_module_as_that_psi_would(
    news_model, posts, caplog, monkeypatch
):
    caplog.set_level("INFO", "nerlift")
    trained, step = [], AdaptedModule.training_step
    monkeypatch.setattr(
        AdaptedModule,
        "training_step",
        lambda self, batch, index: trained.extend(batch.sentences) or step(self, batch),
    )
    torch.manual_seed(0)
    chosen = AdaptedModule.from_source(news_model, posts[:60], psi=AutoPsi(posts[60:], epochs=10))
    assert len(trained) == 0.9 * 10 * 60 and f"psi is {chosen.hparams['psi']}, from dev F1" in caplog.text
    torch.manual_seed(0)
    given = AdaptedModule.from_source(news_model, posts[:60], psi=chosen.hparams["psi"])
    torch.testing.assert_close(chosen.state_dict(), given.state_dict(), atol=0, rtol=0)
