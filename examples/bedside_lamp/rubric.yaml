criteria:
  - criterion: The base, the stem and the shade are three separate objects.
    importance: major
    evidence_type: scene_summary
  - criterion: The lamp is 380 mm tall, the base 140 mm across and the shade 220 mm across.
    pass_condition: Each of the three is within 5%.
    importance: major
    evidence_type: scene_summary
  - criterion: The base stands on a surface, and the stem rises from the base into the shade.
    importance: major
    evidence_type: scene_summary
  - criterion: The base reads as glossy dark green ceramic, the stem as brass and the shade as off-white cloth.
    importance: secondary
    evidence_type: render
  - criterion: The lamp is switched on.
    pass_condition: The shade glows, or light falls from its openings.
    importance: secondary
    evidence_type: render
  - criterion: The scene's camera has the whole lamp in view.
    importance: detail
    evidence_type: render
