import torch

from nerlift.nn.head import Head


def test_a_tied_head_starts_where_it_is_told_and_shares_by_type_and_by_place():
    head, start = Head(3, ["PER", "LOC"], 0.0, tied=True), torch.arange(27.0).view(3, 9)
    head.start_from(start)
    torch.testing.assert_close(head.weight(), start)
    names = head.crf.tags.names
    head(torch.ones(1, 3), torch.tensor([1]))[0, names.index("B-LOC")].backward()
    head.shared.data += head.shared.grad
    moved = dict(zip(names, (head.weight() - start)[0].round().tolist(), strict=True))
    assert moved == {name: name.startswith("B-") + name.endswith("-LOC") for name in names}
