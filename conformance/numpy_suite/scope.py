"""Which of NumPy's tests are about numerical arrays. No rule looks at whether a test passes."""

from __future__ import annotations

MODULES = ("_core", "lib", "linalg", "fft")

MAX_CASES = 32

DTYPES, INTERNALS, CLASSES = "other dtypes", "internals", "subclasses"
REPEATS, LOOPS = "further cases", "long loops"
RULES = {
    DTYPES: "It uses strings, objects, dates, structured dtypes, long double or the other byte "
    "order: it names one, or asks us for an array of one.",
    INTERNALS: "It uses a private name of NumPy's or one of its C test modules, or examines "
    "reference counts, addresses, sizes in memory, signatures or docstrings.",
    CLASSES: "It subclasses ndarray or a scalar type, uses matrix or memmap, or defines "
    "NumPy's hooks for overriding.",
    REPEATS: f"It is a further case of a test that has more than {MAX_CASES}. A hash of the name "
    "picks those that run, so that one test of 3,000 cases does not decide the share.",
    LOOPS: "It loops in Python for over five seconds here. Tests that NumPy marks as slow are not "
    "run either, nor counted.",
}

#: Whole files that are not run, by their subject.
FILES = {
    "dtypes that we do not have": """
        _core/datetime _core/defchararray _core/longdouble _core/records _core/stringdtype
        _core/strings _core/unicode lib/recfunctions
    """,
    "NumPy's C code, private modules and interchange": """
        _core/_exceptions _core/argparse _core/array_interface _core/arraymethod
        _core/casting_unittests _core/conversion_utils _core/cpu_dispatcher _core/cpu_features
        _core/custom_dtypes _core/cython _core/dlpack _core/extint128 _core/hashtable
        _core/limited_api _core/mem_overlap _core/mem_policy _core/multiprocessing
        _core/multithreading _core/simd _core/simd_module lib/_datasource lib/_iotools lib/_version
        lib/array_utils lib/format
    """,
    "the classes of NumPy's dtypes, scalars and iterators, and overriding": """
        _core/abc _core/array_coercion _core/dtype _core/memmap _core/nditer _core/numerictypes
        _core/overrides _core/protocols _core/scalarbuffer _core/scalarinherit lib/arrayterator
        lib/mixins
    """,
    "printing, deprecations and NumPy's description of itself": """
        _core/array_api_info _core/arrayprint _core/deprecations _core/print _core/scalarprint
        lib/utils linalg/deprecations
    """,
}

LONG_LOOPS = """
    TestAbsoluteNegative::test_abs_neg_blocked TestBaseMath::test_blocked
    TestBool::test_count_nonzero TestEinsum::test_complex TestMethods::test_sort_degraded
    TestModulus::test_float_modulus_exact TestTypes::test_leak test_copyto_permute
""".split()  # noqa: SIM905

#: Public names of NumPy's that put a test out of scope.
NAMES = dict.fromkeys(
    """
    busday_count busday_offset busdaycalendar bytes_ char clongdouble complex256 datetime64
    datetime_as_string datetime_data float128 fromregex is_busday isnat longdouble object_ rec
    recarray record str_ strings timedelta64 void StringDType
    """.split(),  # noqa: SIM905
    DTYPES,
) | dict.fromkeys(["asmatrix", "bmat", "matlib", "matrix", "memmap"], CLASSES)

#: Words that do so wherever a test has them.
WORDS = (
    dict.fromkeys(["__doc__", "__text_signature__", "getrefcount", "getsizeof"], INTERNALS)
    | dict.fromkeys(
        ["__array_interface__", "inspect", "_implementation", "_warn_on_write", "ctypeslib"],
        INTERNALS,
    )
    | dict.fromkeys(["lapack_lite", "_get_strided_loop", "_resolve_dtypes_and_context"], INTERNALS)
    | {f"__array_{x}__": CLASSES for x in ("finalize", "function", "priority", "ufunc", "wrap")}
    | dict.fromkeys(["object", "Decimal", "Fraction"], DTYPES)
)


def is_refusal(error: BaseException) -> bool:
    """Whether this is our error for a dtype that we lack, or for data that needs objects."""
    if isinstance(error, OverflowError):
        return "too large for a 64-bit dtype" in str(error)
    phrases = ("only booleans and numbers can be stored", "cannot make an array from")
    return isinstance(error, TypeError) and any(phrase in str(error) for phrase in phrases)


def leaves_out_file(module: str, stem: str) -> bool:
    name = f"{module}/{stem.removeprefix('test_')}"
    return any(name in files.split() for files in FILES.values())
