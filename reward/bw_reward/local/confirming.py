"""Whether what a name nominates can pass for the part, judged against the target's pieces."""

import numpy as np

from bw_reward.local.piece import Piece, lengths


def doubt(piece: Piece, models: list[Piece]) -> str | None:
    """Why a piece cannot pass for the part of which the target has these, or None if it can."""
    model = min(models, key=lambda each: _unlikeness(piece.extents, each.extents))
    if _unlikeness(piece.extents, model.extents) > 1:
        return f"measures {lengths(piece.extents)}, nothing like the part"
    # A thin-walled shell has little depth either, but unlike cards it faces more than a few ways.
    bodied = model.depth > 0.1 * model.extents[1] or (
        model.extents[2] > 0.1 * model.extents[1] and _faceted(piece)
    )
    if bodied and piece.depth < 0.12 * model.depth:
        return "is flat, where the part has body"
    if piece.nested >= model.nested + 2:
        return "is a pile of copies, one inside the other"
    oversized = np.prod(piece.extents) > 1.6 * np.prod(model.extents)
    if model.blockiness < 0.85 and piece.blockiness > 0.95:
        hollow = not model.solid.contains(model.solid.centre[None])[0]
        if oversized or hollow or len(model.shells) >= 3:
            return "is a plain box, which the part is not"
    curved = np.mean(np.abs(model.samples[1] @ model.axes.T).max(axis=1) > 0.99) < 0.5 and not _faceted(model)
    if curved and len(model.shells) >= 3 and _faceted(piece):
        return "is made of plain boxes, which the part is not"
    if model.blockiness > 0.95 and model.extents[2] > 0.1 * model.extents[1] and piece.blockiness < 0.3:
        return "is nothing like a block, which the part is"
    if _exposure(piece) < 0.25 * _exposure(model) and _exposure(piece) < 0.25 * min(map(_exposure, models)):
        return "is covered, or too sparse to be seen"
    return None


def is_heap(pieces: list[Piece], models: list[Piece]) -> bool:
    """Whether a part has several times the large shells, and the surface, that it could need."""
    if len(pieces) > 2 * len(models):
        return True
    usual = float(np.median([model.solid.size.max() for model in models]))

    def large_shells(among: list[Piece], share: float) -> int:
        return sum(int((np.ptp(each.shells, axis=1).max(axis=1) >= share * usual).sum()) for each in among)

    own, wanted = (sum(each.solid.areas.sum() for each in side) for side in (pieces, models))
    return own > 3 * wanted and large_shells(pieces, 0.3) >= 3 * max(large_shells(models, 0.45), len(models))


def misfit(pieces: list[Piece], models: list[Piece]) -> float:
    """How far the pieces' sizes are from the target's, as the mean log of their ratios."""
    own, wanted = (np.log(np.array([each.extents for each in side]) + 1e-4) for side in (pieces, models))
    return float(np.abs(own[:, None] - wanted).mean(axis=2).min(axis=1).mean())


def _unlikeness(extents: np.ndarray, model: np.ndarray) -> float:
    """Up to 1 for sizes that could be an attempt at the model's."""
    # Thickness is seldom stated, so it only has to tell a slab from a block.
    slack = np.array([0, 0.02, 0.02]) * model[0]
    ratio = np.maximum((extents + slack) / (model + slack), 1e-9)
    return float((np.abs(np.log(ratio)) / np.log([2.5, 3.0, 4.5])).max())


def _faceted(piece: Piece) -> bool:
    """Whether its surface faces six ways at most."""
    return len(np.unique(np.abs(piece.samples[1]).round(1), axis=0)) <= 6


def _density(piece: Piece) -> float:
    """Its area, as a share of the surface of its box."""
    a, b, c = piece.extents
    return float(piece.solid.areas.sum() / (2 * (a * b + b * c + a * c)))


def _exposure(piece: Piece) -> float:
    """The same for the area that can be seen."""
    return _density(piece) * float(piece.seen.mean())
