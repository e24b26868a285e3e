"""The kernels against plain computations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blender_server.geometry.model import Mesh, Surface, corners
from blender_server.geometry.raster import Drawable, rasterize
from blender_server.geometry.solid import Solid, clusters
from blender_server.geometry.view import fit, look_at

SEEDS = st.integers(0, 2**32 - 1)
FACES = [(0, 1, 3), (0, 3, 2), (4, 6, 7), (4, 7, 5), (0, 4, 5), (0, 5, 1), (2, 3, 7), (2, 7, 6), (0, 2, 6), (0, 6, 4), (1, 5, 7), (1, 7, 3)]  # fmt: skip


def solid(triangles):
    return Solid(np.ascontiguousarray(triangles, float), np.zeros(len(triangles), int), (Surface(),))


def block(low, high):
    return solid(corners(np.array([low, high]))[np.array(FACES)])


def soup(chance, count):
    return solid(chance.uniform(-2, 2, (count, 1, 3)) + chance.uniform(-0.7, 0.7, (count, 3, 3)))


@given(SEEDS)
def test_the_gap_between_boxes_is_exact(seed):
    chance = np.random.default_rng(seed)
    low, size = chance.uniform(-2, 2, (2, 3)), chance.uniform(0.1, 3, (2, 3))
    expected = np.linalg.norm(np.maximum(0, np.maximum(low[0] - low[1] - size[1], low[1] - low[0] - size[0])))
    turn = np.linalg.qr(chance.normal(size=(3, 3)))[0]
    one, two = (solid(block(a, a + b).triangles @ turn) for a, b in zip(low, size, strict=True))
    assert one.gap(two) == pytest.approx(expected, rel=1e-3, abs=1e-9)
    assert len(clusters([one, two], 0.1)) == (1 if expected <= 0.1 else 2)


@settings(max_examples=25)
@given(SEEDS)
def test_the_tree_finds_what_each_triangle_alone_would(seed):
    chance = np.random.default_rng(seed)
    whole, points, rays = soup(chance, 37), chance.uniform(-3, 3, (20, 3)), chance.normal(size=(20, 3))
    singles = [solid(triangle[None]) for triangle in whole.triangles]
    assert np.allclose(whole.distances(points), np.min([each.distances(points) for each in singles], axis=0))
    assert np.allclose(
        whole.cast(points, rays), np.min([each.cast(points, rays) for each in singles], axis=0)
    )
    sampled = np.linalg.norm(points[:, None] - whole.sample(20_000)[0], axis=2).min(axis=1)
    assert (
        np.allclose(whole.distances(points), sampled, atol=0.12)
        and (whole.distances(points) <= sampled + 1e-9).all()
    )


@settings(max_examples=25)
@given(SEEDS)
def test_the_z_buffer_agrees_with_rays_from_inside_a_scene(seed):
    chance = np.random.default_rng(seed)
    whole, eye = soup(chance, 60), chance.uniform(-1, 1, 3)
    view = look_at(eye, chance.uniform(-1, 1, 3), half_width=1.0, near=1e-4)
    assert np.allclose(view.matrix[:3, :3] @ view.matrix[:3, :3].T, np.eye(3)) and view.matrix[2, 1] >= 0
    x, y = np.meshgrid((np.arange(24) + 0.5) / 12 - 1, 1 - (np.arange(24) + 0.5) / 12)
    rays = np.stack([x, y, -np.ones_like(x)], axis=2).reshape(-1, 3) @ view.matrix[:3, :3].T
    depth = rasterize([Drawable([whole.part])], view, 24).depth.ravel()
    assert np.isclose(depth, whole.cast(eye, rays), rtol=1e-3).mean() > 0.99


@given(SEEDS, st.booleans())
def test_a_fitted_view_holds_its_box(seed, orthographic):
    chance = np.random.default_rng(seed)
    box = block(low := chance.uniform(-9, 9, 3), low + chance.uniform(1, 9, 3))
    view = fit(box.box, chance.uniform(0, 360), chance.uniform(-90, 90), orthographic=orthographic)
    shown = rasterize([Drawable([box.part])], view, 64).instance >= 0
    assert shown.sum() == shown[1:-1, 1:-1].sum() > 50


def test_a_mesh_whose_indices_are_out_of_range_is_refused():
    for index in (3, -1):
        with pytest.raises(ValueError, match="valid"):
            Mesh(np.zeros((3, 3), np.float32), np.array([[0, 1, index]], np.int32), np.zeros(1, np.int32))
