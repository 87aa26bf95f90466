"""NumPy's routines beyond the standard, a module a topic, composed from the standard's functions.

Importing this package imports none of them: the namespace loads a module when one of its names
is first asked for.
"""

from typing import TYPE_CHECKING

#: The public names of each module.
MODULES: dict[str, str] = {
    "assignment": "copyto fill_diagonal place put put_along_axis putmask",
    "bits": "packbits unpackbits",
    "builders": "c_ mgrid ogrid r_",
    "calculus": "ediff1d gradient interp trapezoid unwrap",
    "contraction": "einsum einsum_path",
    "convolution": "convolve correlate",
    "filling": "diagflat fromfunction geomspace identity tri vander",
    "histograms": "bincount digitize histogram histogram2d histogram_bin_edges histogramdd",
    "index_helpers": (
        "diag_indices diag_indices_from index_exp indices ix_ mask_indices ndenumerate ndindex "
        "ravel_multi_index s_ tril_indices tril_indices_from triu_indices triu_indices_from "
        "unravel_index"
    ),
    "joining": (
        "append array_split atleast_1d atleast_2d atleast_3d block column_stack dsplit dstack "
        "hsplit hstack split vsplit vstack"
    ),
    "mapping": "apply_along_axis apply_over_axes vectorize",
    "moments": "average corrcoef cov ptp",
    "ordering": "argpartition lexsort partition sort_complex",
    "padding": "pad",
    "polynomials": (
        "poly poly1d polyadd polyder polydiv polyfit polyint polymul polysub polyval roots"
    ),
    "products": "cross diagonal dot inner kron matvec outer trace vdot vecmat",
    "quantiles": "median nanmedian nanpercentile nanquantile percentile quantile",
    "rearranging": "delete fliplr flipud insert resize rollaxis rot90 trim_zeros",
    "selection": "argwhere choose compress extract flatnonzero piecewise select",
    "sets": "intersect1d setdiff1d setxor1d union1d unique",
    "skipping_nan": "nanargmax nanargmin nancumprod nancumsum",
    "subpackages": "lib",
    "text": "fromfile fromiter fromstring genfromtxt loadtxt savetxt",
    "windows": "bartlett blackman hamming hanning i0 kaiser",
}

# The same again, for type checkers and editors.
if TYPE_CHECKING:
    from .assignment import copyto, fill_diagonal, place, put, put_along_axis, putmask
    from .bits import packbits, unpackbits
    from .builders import c_, mgrid, ogrid, r_
    from .calculus import ediff1d, gradient, interp, trapezoid, unwrap
    from .contraction import einsum, einsum_path
    from .convolution import convolve, correlate
    from .filling import diagflat, fromfunction, geomspace, identity, tri, vander
    from .histograms import (
        bincount,
        digitize,
        histogram,
        histogram2d,
        histogram_bin_edges,
        histogramdd,
    )
    from .index_helpers import (
        diag_indices,
        diag_indices_from,
        index_exp,
        indices,
        ix_,
        mask_indices,
        ndenumerate,
        ndindex,
        ravel_multi_index,
        s_,
        tril_indices,
        tril_indices_from,
        triu_indices,
        triu_indices_from,
        unravel_index,
    )
    from .joining import (
        append,
        array_split,
        atleast_1d,
        atleast_2d,
        atleast_3d,
        block,
        column_stack,
        dsplit,
        dstack,
        hsplit,
        hstack,
        split,
        vsplit,
        vstack,
    )
    from .mapping import apply_along_axis, apply_over_axes, vectorize
    from .moments import average, corrcoef, cov, ptp
    from .ordering import argpartition, lexsort, partition, sort_complex
    from .padding import pad
    from .polynomials import (
        poly,
        poly1d,
        polyadd,
        polyder,
        polydiv,
        polyfit,
        polyint,
        polymul,
        polysub,
        polyval,
        roots,
    )
    from .products import cross, diagonal, dot, inner, kron, matvec, outer, trace, vdot, vecmat
    from .quantiles import median, nanmedian, nanpercentile, nanquantile, percentile, quantile
    from .rearranging import delete, fliplr, flipud, insert, resize, rollaxis, rot90, trim_zeros
    from .selection import argwhere, choose, compress, extract, flatnonzero, piecewise, select
    from .sets import intersect1d, setdiff1d, setxor1d, union1d, unique
    from .skipping_nan import nanargmax, nanargmin, nancumprod, nancumsum
    from .subpackages import lib
    from .text import fromfile, fromiter, fromstring, genfromtxt, loadtxt, savetxt
    from .windows import bartlett, blackman, hamming, hanning, i0, kaiser

    __all__ = [
        "append",
        "apply_along_axis",
        "apply_over_axes",
        "argpartition",
        "argwhere",
        "array_split",
        "atleast_1d",
        "atleast_2d",
        "atleast_3d",
        "average",
        "bartlett",
        "bincount",
        "blackman",
        "block",
        "c_",
        "choose",
        "column_stack",
        "compress",
        "convolve",
        "copyto",
        "corrcoef",
        "correlate",
        "cov",
        "cross",
        "delete",
        "diag_indices",
        "diag_indices_from",
        "diagflat",
        "diagonal",
        "digitize",
        "dot",
        "dsplit",
        "dstack",
        "ediff1d",
        "einsum",
        "einsum_path",
        "extract",
        "fill_diagonal",
        "flatnonzero",
        "fliplr",
        "flipud",
        "fromfile",
        "fromfunction",
        "fromiter",
        "fromstring",
        "genfromtxt",
        "geomspace",
        "gradient",
        "hamming",
        "hanning",
        "histogram",
        "histogram2d",
        "histogram_bin_edges",
        "histogramdd",
        "hsplit",
        "hstack",
        "i0",
        "identity",
        "index_exp",
        "indices",
        "inner",
        "insert",
        "interp",
        "intersect1d",
        "ix_",
        "kaiser",
        "kron",
        "lexsort",
        "lib",
        "loadtxt",
        "mask_indices",
        "matvec",
        "median",
        "mgrid",
        "nanargmax",
        "nanargmin",
        "nancumprod",
        "nancumsum",
        "nanmedian",
        "nanpercentile",
        "nanquantile",
        "ndenumerate",
        "ndindex",
        "ogrid",
        "outer",
        "packbits",
        "pad",
        "partition",
        "percentile",
        "piecewise",
        "place",
        "poly",
        "poly1d",
        "polyadd",
        "polyder",
        "polydiv",
        "polyfit",
        "polyint",
        "polymul",
        "polysub",
        "polyval",
        "ptp",
        "put",
        "put_along_axis",
        "putmask",
        "quantile",
        "r_",
        "ravel_multi_index",
        "resize",
        "rollaxis",
        "roots",
        "rot90",
        "s_",
        "savetxt",
        "select",
        "setdiff1d",
        "setxor1d",
        "sort_complex",
        "split",
        "trace",
        "trapezoid",
        "tri",
        "tril_indices",
        "tril_indices_from",
        "trim_zeros",
        "triu_indices",
        "triu_indices_from",
        "union1d",
        "unique",
        "unpackbits",
        "unravel_index",
        "unwrap",
        "vander",
        "vdot",
        "vecmat",
        "vectorize",
        "vsplit",
        "vstack",
    ]
