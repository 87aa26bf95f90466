"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import mlx_array_api as xp
from tests.names import check_module

NAMES = """
    bdtr bdtrc bdtri betainc betaincc betainccinv betaincinv betaln binom boxcox boxcox1p cbrt
    chdtr chdtrc chdtri cosm1 digamma entr erf erfc erfcx erfinv exp1 exp2 exp10 expi expit exprel
    fdtr fdtrc fdtri gamma gammainc gammaincc gammainccinv gammaincinv gammaln gammasgn gdtr gdtrc
    huber i0 i0e i1 i1e inv_boxcox inv_boxcox1p j0 j1 k0 k0e k1 k1e kl_div log_ndtr logit
    multigammaln nbdtr nbdtrc ndtr ndtri pdtr pdtrc pdtri poch polygamma pseudo_huber psi
    rel_entr rgamma sinc stdtr stdtrit xlog1py xlogy zeta
"""


def test_the_module_has_its_listed_names():
    check_module(xp.special, NAMES)
