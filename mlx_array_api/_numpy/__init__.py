"""NumPy's names beyond the standard. A module here is imported when one of its names is used."""

from . import routines

#: The public names of each module.
MODULES = {
    "aliases": """
        absolute amax amin arccos arccosh arcsin arcsinh arctan arctan2 arctanh around bitwise_not
        concatenate conjugate euler_gamma invert left_shift mod ndarray power right_shift
        true_divide
    """,
    "arrays": """
        array asanyarray asarray_chkfinite ascontiguousarray asfortranarray copy cumprod
        cumsum isfortran iterable may_share_memory ndim ravel require shape
        shares_memory size transpose
    """,
    "bits": "bitwise_count frexp gcd lcm ldexp spacing",
    "comparisons": """
        allclose array_equal array_equiv isclose iscomplex iscomplexobj isneginf isposinf isreal
        isrealobj
    """,
    "elementwise": """
        angle cbrt deg2rad degrees divmod exp2 fabs fix float_power fmax fmin fmod heaviside
        logaddexp2 modf nan_to_num rad2deg radians real_if_close rint sinc
    """,
    "iterators": "broadcast nditer",
    "modules": "dtypes emath exceptions ma polynomial testing typing",
    "settings": """
        array2string array_repr array_str base_repr binary_repr errstate
        format_float_positional format_float_scientific get_printoptions getbufsize geterr
        geterrcall printoptions set_printoptions setbufsize seterr seterrcall
    """,
    "types": """
        False_ True_ bool_ byte cdouble character common_type complexfloating csingle double dtype
        flatiter flexible floating generic half inexact int_ intc integer intp isscalar issubdtype
        little_endian long longlong min_scalar_type mintypecode number promote_types sctypeDict
        short signedinteger single ubyte ufunc uint uintc uintp ulong ulonglong unsignedinteger
        ushort
    """,
    "vectorizing": "frompyfunc",
}

#: The module of each public name, relative to the top package.
HOMES = {
    name: f"._numpy.{prefix}{module}"
    for prefix, modules in {"": MODULES, "routines.": routines.MODULES}.items()
    for module, names in modules.items()
    for name in names.split()
}
