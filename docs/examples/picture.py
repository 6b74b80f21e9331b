"""Draws the README's picture: python docs/examples/picture.py docs/picture.jpg"""

import sys

from matplotlib.figure import Figure
from skimage import data

from seewhy.detection.choices import Method
from seewhy.detection.explainer import Explainer
from seewhy.detection.options import Options

# NASA's portrait of Eileen Collins is in the public domain; Rachel Michetti's cup is CC0.
photos = data.astronaut(), data.coffee()
figure = Figure((12, 2.7), layout="constrained")
panels = iter(figure.subplots(1, 4, width_ratios=[1, 1, 1.5, 1.5]))
for photo in photos:
    for method, title in (Method.FULLGRAD_CAM_PLUS_PLUS, "FullGrad-CAM++"), (None, "seewhy"):
        options = Options("yolov5n", size=416, max_objects=1, method=method)
        explanation, panel = Explainer(options).explain(photo), next(panels)
        heat, found = explanation.render() ** 0.5, explanation.objects[0]
        panel.imshow(photo // 3 * 2)
        panel.imshow(heat, "inferno", alpha=(1.5 * heat).clip(0, 0.9))
        panel.set_title(f"{title}: {found.label}")
        panel.set_axis_off()
figure.savefig(sys.argv[1], dpi=110)
