"""What a world paints: a list of arrays, and no drawing.

Coordinates are the world's, with y upwards. In a layer, a colour is "#rrggbb", "#rrggbbaa", or one
of ROLES, which the viewer and the renderer take from their light or dark theme.
"""

from swarmcore.canvas.canvas import Canvas as Canvas
from swarmcore.canvas.layers import ROLES as ROLES
from swarmcore.canvas.layers import Bounds as Bounds
from swarmcore.canvas.layers import Colors as Colors
from swarmcore.canvas.layers import Image as Image
from swarmcore.canvas.layers import Layer as Layer
from swarmcore.canvas.layers import Legend as Legend
from swarmcore.canvas.layers import Lines as Lines
from swarmcore.canvas.layers import Markers as Markers
from swarmcore.canvas.layers import Polygons as Polygons
from swarmcore.canvas.layers import Shape as Shape
from swarmcore.canvas.layers import Text as Text
from swarmcore.canvas.palettes import COLORMAPS as COLORMAPS
from swarmcore.canvas.palettes import PALETTE as PALETTE
from swarmcore.canvas.palettes import THEMES as THEMES
