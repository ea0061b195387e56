"""Generated from the derivation chhikara-mckeon: do not edit.

To write it again: python -m ungarble.export.kernels chhikara-mckeon
"""

import numpy as np
from scipy import special

from ungarble.runtime.arguments import Block

SOURCES = {
    "allocation.py": "d62291e2fce1963f",
    "boundary.py": "4bada1fb0474b0d6",
    "error_rates.py": "2e42245b0cfd6d1e",
    "gaussian.py": "364d1be1d9399b34",
    "general_form.py": "a8767998f3f47703",
    "jacobians.py": "b1d6716a24c909f3",
    "kernels.py": "b823cb16c4272460",
    "mixture.py": "58012042a386f392",
    "model.py": "717e2ed27723ba95",
    "population.py": "c52c00f535398e0e",
    "sampling_theory.py": "7438a8a08e76235f",
    "variances.py": "f322dbc5b8787cb4",
}


def moments(
    alpha1: Block, alpha2: Block, u: Block, *, model: str
) -> tuple[Block, Block, Block, Block, Block, Block]:
    """Gives m1_1, m2_1, m1_2, m2_2, m1_3, m2_3."""
    if model == "random":
        return _moments_random(alpha1, alpha2, u)
    if model == "truncated":
        return _moments_truncated(alpha1, alpha2, u)
    if model == "exponential":
        return _moments_exponential(alpha1, alpha2, u)
    raise ValueError(f"no such case: {(model,)}")


def _moments_random(
    alpha1: Block, alpha2: Block, u: Block
) -> tuple[Block, Block, Block, Block, Block, Block]:
    return (0, 0, 1, 1, 0, 0)


def _moments_truncated(
    alpha1: Block, alpha2: Block, u: Block
) -> tuple[Block, Block, Block, Block, Block, Block]:
    t0 = alpha1 == 0
    t1 = u * np.sqrt(2)
    t2 = special.ndtri(alpha1 / u)
    t3 = t2**2
    t4 = np.exp(-t3 / 2)
    t5 = t1 * t4
    t6 = np.sqrt(np.pi)
    t7 = 2 * t6
    t8 = t7 * alpha1
    m1_1 = np.where(t0, 0.0, t5 / t8)
    t9 = alpha2 == 0
    t10 = special.ndtri(alpha2 / u)
    t11 = t10**2
    t12 = np.exp(-t11 / 2)
    t13 = t1 * t12
    t14 = t7 * alpha2
    m2_1 = np.where(t9, 0.0, -t13 / t14)
    m1_2 = np.where(t0, 0.0, 1 - t1 * t2 * t4 / t8)
    m2_2 = np.where(t9, 0.0, 1 - t1 * t10 * t12 / t14)
    m1_3 = np.where(t0, 0.0, t5 / (t6 * alpha1) + t1 * t3 * t4 / t8)
    m2_3 = np.where(t9, 0.0, -(t13 / (t6 * alpha2) + t1 * t11 * t12 / t14))
    return (m1_1, m2_1, m1_2, m2_2, m1_3, m2_3)


def _moments_exponential(
    alpha1: Block, alpha2: Block, u: Block
) -> tuple[Block, Block, Block, Block, Block, Block]:
    t0 = np.sqrt(2)
    t1 = 2 * t0
    t2 = alpha1 - 1
    t3 = np.sqrt(np.pi)
    m1_1 = -t1 * t2 / t3
    t4 = alpha2 - 1
    m2_1 = t1 * t4 / t3
    t5 = alpha1**2
    m1_2 = 4 * t5 - 6 * alpha1 + 3
    t6 = alpha2**2
    m2_2 = 4 * t6 - 6 * alpha2 + 3
    t7 = 8 * t0
    m1_3 = -t7 * t2 * (2 * t5 - 2 * alpha1 + 1) / t3
    m2_3 = t7 * t4 * (2 * t6 - 2 * alpha2 + 1) / t3
    return (m1_1, m2_1, m1_2, m2_2, m1_3, m2_3)


def mixture(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block, Block]:
    """Gives pi1_star, mu1_star, mu2_star, xi."""
    pi_2 = 1 - pi1
    t0 = pi_2 * alpha2
    pi1_star = t0 + pi1 * (1 - alpha1)
    alpha_1_star = t0 / pi1_star
    t1 = delta / 2
    shift = pi_2 * m2_1 * alpha2 - m1_1 * alpha1 * pi1
    mu1_star = alpha_1_star * delta - t1 + shift / pi1_star
    t2 = alpha1 * pi1
    pi_2_star = pi_2 * (1 - alpha2) + t2
    alpha_2_star = t2 / pi_2_star
    mu2_star = t1 - alpha_2_star * delta - shift / pi_2_star
    t3 = shift**2
    t4 = pi_2 * alpha1 * pi1 * (alpha2 - 1) / pi_2_star
    t5 = (t4 + t0 * pi1 * (alpha1 - 1) / pi1_star) * delta**2
    t6 = pi_2 * shift * pi1 * (alpha1 + alpha2 - 1) / (pi1_star * pi_2_star)
    xi = -(t3 / pi1_star + t3 / pi_2_star + t5 + 2 * t6 * delta)
    return (pi1_star, mu1_star, mu2_star, xi)


def boundary(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    *,
    design: str,
    rule: str,
) -> tuple[Block, Block, Block, Block]:
    """Gives slope, tau, var_tau, var_omega."""
    if design == "fixed" and rule == "bayes":
        return _boundary_fixed_bayes(pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3)
    if design == "iid" and rule == "bayes":
        return _boundary_iid_bayes(pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3)
    if design == "fixed" and rule == "fisher":
        return _boundary_fixed_fisher(
            pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3
        )
    if design == "iid" and rule == "fisher":
        return _boundary_iid_fisher(pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3)
    raise ValueError(f"no such case: {(design, rule)}")


def _boundary_fixed_bayes(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    pi_1_star = t2 + pi1 * (1 - alpha1)
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t4 = pi_1_star * pi_2_star
    t5 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t6 = t5 + pi_2 * delta * pi1 * t3 / t4
    t7 = shift**2
    t8 = alpha2 - 1
    t9 = alpha1 - 1
    t10 = pi_2 * alpha1 * pi1 * t8 / pi_2_star + t2 * pi1 * t9 / pi_1_star
    t11 = t7 / pi_1_star + t7 / pi_2_star + t10 * delta**2
    t12 = 1 - (t11 + 2 * (pi_2 * shift * pi1 * t3 / t4) * delta)
    t13 = t6 / t12
    slope = -t13
    alpha_1_star = t2 / pi_1_star
    t14 = delta / 2
    mu_11_star = alpha_1_star * delta - t14 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t14 - alpha_2_star * delta - shift / pi_2_star
    t15 = pi_2 * (1 - 2 * alpha2) + pi1 * (2 * alpha1 - 1)
    log_odds = np.where(t15 > 0, np.log1p(t15 / pi_1_star), -np.log1p(-t15 / pi_2_star))
    tau = mu_11_star / 2 + mu_21_star / 2 + log_odds / t13
    t16 = log_odds * t12
    t17 = t6**2
    t18 = 1 / (2 * pi_1_star) - t16 / (t17 * pi_1_star)
    t19 = alpha2 * (alpha2 * m2_1**2 - m2_2)
    t20 = pi_2 * t19
    t21 = alpha1 * (alpha1 * m1_1**2 - m1_2)
    t22 = pi1 * t21
    t23 = m2_1 * alpha2
    t24 = t23 * t8
    t25 = pi_2 * t24
    t26 = t14 - mu_11_star
    t27 = pi_2 * t26
    t28 = alpha2 * t8
    t29 = t27 * t28
    t30 = t25 + t29
    t31 = pi1 * t0
    t32 = t0 * t9
    t33 = pi1 * t32
    t34 = mu_11_star + t14
    t35 = pi1 * t34
    t36 = alpha1 * t9
    t37 = t35 * t36
    t38 = t31 + t33 - t37
    t39 = m1_2 * alpha1
    t40 = pi1 * t39
    t41 = t27 * t24
    t42 = t35 * t0
    t43 = t35 * t32
    t44 = pi1 - t20 - t22 - t30 * t26 + t38 * t34 - t40 - t40 - t41 + t42
    t45 = 1 / pi_1_star + 1 / pi_2_star
    t46 = t12 * t45 / t6
    t47 = pi1 * t36
    t48 = pi_2 * t28
    t49 = 1 / (2 * pi_2_star) + t16 / (t17 * pi_2_star)
    t50 = m2_2 * alpha2
    t51 = pi_2 * t50
    t52 = t51 + t40
    t53 = mu_21_star + t14
    t54 = pi1 * t53
    t55 = t54 * t36
    t56 = t55 - t33
    t57 = pi_2 * t23
    t58 = t57 + t25
    t59 = mu_21_star - t14
    t60 = pi_2 * t59
    t61 = t60 * t28
    t62 = t58 - t61
    t63 = t60 * t24
    t64 = t54 * t0
    t65 = t54 * t32
    t66 = t18 * (t44 + t43) - t46 * (t47 * t34 - t25 - t33 - t31 - t48 * t26)
    t67 = t49 * (t52 + t56 * t34 + t62 * t26 + t20 + t22 - t63 - t64 - t65)
    t68 = log_odds / t6
    t69 = alpha2 * (m2_2 - 1)
    t70 = pi_2 * t69
    t71 = 2 * mu_21_star
    t72 = delta - t71
    t73 = pi_2 * t72
    t74 = t73 * t23
    t75 = t26**2 - (t14 - mu_21_star) ** 2
    t76 = pi_2 * t75
    t77 = t76 * t28
    t78 = 2 * mu_11_star
    t79 = t71 - t78
    t80 = pi_2 * t79
    t81 = t80 * t24
    t82 = t70 + t74 - t77 - t81
    t83 = alpha2 * (m2_1 - m2_3)
    t84 = pi_2 * t83
    t85 = delta + t78
    t86 = pi1 * t85
    t87 = alpha1 * (m1_2 - 1)
    t88 = pi1 * t87
    t89 = t86 * t0
    t90 = t53**2 - t34**2
    t91 = pi1 * t90
    t92 = t91 * t36
    t93 = t78 - t71
    t94 = pi1 * t93
    t95 = t94 * t32
    t96 = t88 - t89 - t92 - t95
    t97 = alpha1 * (m1_1 - m1_3)
    t98 = pi1 * t97
    t99 = t73 * t50
    t100 = t76 * t24
    t101 = t80 * t19
    t102 = t91 * t0
    t103 = t94 * t39
    t104 = t82 * t26 - t84 - t86 + t96 * t34 + t98 + t99 - t100 - t101 + t102
    t105 = t86 * t39
    t106 = t91 * t32
    t107 = t94 * t21
    t108 = t58 + t33
    t109 = t46 * (t48 + t47) + t18 * (t37 - t25 - t33 - t31 - t29)
    t110 = t70 - t88
    t111 = t68 * (t110 + t74 - t77 - t81 + t89 + t92 + t95)
    t112 = (t66 + t67 + t68 * (t104 + t103 + t105 + t106 + t107)) * t18
    t113 = t27 * t23
    t114 = t18 * (t52 - t30 * t59 - t38 * t53 + t20 + t22 + t113 - t43 + t41)
    t115 = t60 * t23
    t116 = pi_2 - t20 - t22 - t56 * t53 + t62 * t59 - t51 - t51 + t115 + t65
    t117 = t76 * t23
    t118 = t80 * t50
    t119 = t73 - t98 + t82 * t59 - t96 * t53 + t84 + t117 + t118 - t105 - t106
    t120 = t114 - t46 * (t108 - t48 * t59 - t47 * t53) + t49 * (t116 + t63)
    t121 = (t120 + t68 * (t119 - t107 - t99 + t100 + t101)) * t49
    t122 = (t51 + t113) * t72 - t84 - t30 * t75 - (t20 + t41) * t79
    t123 = t122 - (pi1 - t40 + t42) * t85 + t38 * t90
    t124 = t110 + t57 * t72 - t48 * t75 - t25 * t79 + t31 * t85 + t47 * t90
    t125 = t18 * (t123 + (t40 + t22 - t43) * t93 + t98 + t27 * t69 + t35 * t87)
    t126 = t56 * t90 - t98 - (t40 - t64) * t85 + (t65 - t22) * t93
    t127 = t126 + (pi_2 - t51 + t115) * t72 + t62 * t75
    t128 = t49 * (t127 + (t51 + t20 - t63) * t79 + t84 + t60 * t69 - t54 * t87)
    t129 = 2 * pi_2 + 2 * pi1 + (t73 + t117 + t118) * t72
    t130 = t129 - (t102 - t86 + t103) * t85 + t82 * t75
    t131 = t130 + (t99 - t84 - t100 - t101) * t79 + t96 * t90
    t132 = t131 - (t98 + t105 + t106 + t107) * t93 + t76 * t69 - t80 * t83
    t133 = t125 - t46 * (t124 + t33 * t93) + t128
    t134 = t112 - (t109 + t49 * (t108 - t61 - t55) + t111) * t46 + t121
    var_tau = t134 + (t133 + t68 * (t132 + t91 * t87 - t94 * t97)) * t68
    sigma_22 = t45 + t17 / t12
    var_omega = sigma_22 / t13**2
    return (slope, tau, var_tau, var_omega)


def _boundary_iid_bayes(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    t4 = 1 - alpha1
    pi_1_star = t2 + pi1 * t4
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t5 = pi_1_star * pi_2_star
    t6 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t7 = t6 + pi_2 * delta * pi1 * t3 / t5
    t8 = shift**2
    t9 = alpha2 - 1
    t10 = alpha1 - 1
    t11 = pi_2 * alpha1 * pi1 * t9 / pi_2_star + t2 * pi1 * t10 / pi_1_star
    t12 = t8 / pi_1_star + t8 / pi_2_star + t11 * delta**2
    t13 = 1 - (t12 + 2 * (pi_2 * shift * pi1 * t3 / t5) * delta)
    t14 = t7 / t13
    slope = -t14
    alpha_1_star = t2 / pi_1_star
    t15 = delta / 2
    mu_11_star = alpha_1_star * delta - t15 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t15 - alpha_2_star * delta - shift / pi_2_star
    t16 = pi_2 * (1 - 2 * alpha2) + pi1 * (2 * alpha1 - 1)
    log_odds = np.where(t16 > 0, np.log1p(t16 / pi_1_star), -np.log1p(-t16 / pi_2_star))
    tau = mu_11_star / 2 + mu_21_star / 2 + log_odds / t14
    t17 = log_odds * t13
    t18 = t7**2
    t19 = 1 / (2 * pi_1_star) - t17 / (t18 * pi_1_star)
    t20 = alpha2 * (alpha2 * m2_1**2 - m2_2)
    t21 = pi_2 * t20
    t22 = alpha1 * (alpha1 * m1_1**2 - m1_2)
    t23 = pi1 * t22
    t24 = m2_1 * alpha2
    t25 = t24 * t9
    t26 = pi_2 * t25
    t27 = t15 - mu_11_star
    t28 = pi_2 * t27
    t29 = alpha2 * t9
    t30 = t28 * t29
    t31 = t26 + t30
    t32 = pi1 * t0
    t33 = t0 * t10
    t34 = pi1 * t33
    t35 = mu_11_star + t15
    t36 = pi1 * t35
    t37 = alpha1 * t10
    t38 = t36 * t37
    t39 = t32 + t34 - t38
    t40 = m1_2 * alpha1
    t41 = pi1 * t40
    t42 = t28 * t25
    t43 = t36 * t0
    t44 = t36 * t33
    t45 = pi1 - t21 - t23 - t31 * t27 + t39 * t35 - t41 - t41 - t42 + t43
    t46 = pi_2 * pi1
    t47 = alpha1 * t35 - mu_11_star - t15 - t0 - (t24 + alpha2 * t27)
    t48 = t46 * t47
    t49 = 1 / pi_1_star + 1 / pi_2_star
    t50 = t13 * t49 / t7
    t51 = pi1 * t37
    t52 = pi_2 * t29
    t53 = t4 - alpha2
    t54 = t46 * t53
    t55 = t50 * (t51 * t35 - t26 - t34 - t32 - t52 * t27 + t54 * t47)
    t56 = 1 / (2 * pi_2_star) + t17 / (t18 * pi_2_star)
    t57 = m2_2 * alpha2
    t58 = pi_2 * t57
    t59 = t58 + t41
    t60 = mu_21_star + t15
    t61 = pi1 * t60
    t62 = t61 * t37
    t63 = t62 - t34
    t64 = pi_2 * t24
    t65 = t64 + t26
    t66 = mu_21_star - t15
    t67 = pi_2 * t66
    t68 = t67 * t29
    t69 = t65 - t68
    t70 = t67 * t25
    t71 = t61 * t0
    t72 = t61 * t33
    t73 = t15 - mu_21_star
    t74 = t0 - alpha1 * t60 - (t73 + alpha2 * t66 - t24)
    t75 = t46 * t74
    t76 = t59 + t63 * t35 + t69 * t27 + t21 + t23 - t70 - t71 - t72
    t77 = log_odds / t7
    t78 = alpha2 * (m2_2 - 1)
    t79 = pi_2 * t78
    t80 = 2 * mu_21_star
    t81 = delta - t80
    t82 = pi_2 * t81
    t83 = t82 * t24
    t84 = t73**2
    t85 = t27**2 - t84
    t86 = pi_2 * t85
    t87 = t86 * t29
    t88 = 2 * mu_11_star
    t89 = t80 - t88
    t90 = pi_2 * t89
    t91 = t90 * t25
    t92 = t79 + t83 - t87 - t91
    t93 = alpha2 * (m2_1 - m2_3)
    t94 = pi_2 * t93
    t95 = delta + t88
    t96 = pi1 * t95
    t97 = alpha1 * (m1_2 - 1)
    t98 = pi1 * t97
    t99 = t96 * t0
    t100 = t35**2
    t101 = t60**2 - t100
    t102 = pi1 * t101
    t103 = t102 * t37
    t104 = t88 - t80
    t105 = pi1 * t104
    t106 = t105 * t33
    t107 = t98 - t99 - t103 - t106
    t108 = alpha1 * (m1_1 - m1_3)
    t109 = pi1 * t108
    t110 = t82 * t57
    t111 = t86 * t25
    t112 = t90 * t20
    t113 = t102 * t0
    t114 = t92 * t27 - t94 - t96 + t107 * t35 + t109 + t110 - t111 - t112
    t115 = t105 * t40
    t116 = t96 * t40
    t117 = t102 * t33
    t118 = t105 * t22
    t119 = t100 + alpha1 * t101 + t0 * t104 + 1
    t120 = t119 - (t84 + alpha2 * t85 + t24 * t89 + 1)
    t121 = t46 * t120
    t122 = t19 * (t45 + t44 + t48 * t47) - t55 + t56 * (t76 + t75 * t47)
    t123 = t122 + t77 * (t114 + t113 + t115 + t116 + t117 + t118 + t121 * t47)
    t124 = t19 * (t38 - t26 - t34 - t32 - t30 + t48 * t53)
    t125 = t65 + t34
    t126 = t124 - t50 * (t54 * t53 - t52 - t51)
    t127 = t79 - t98
    t128 = t77 * (t127 + t83 - t87 - t91 + t99 + t103 + t106 + t121 * t53)
    t129 = (t126 + t56 * (t125 - t68 - t62 + t75 * t53) + t128) * t50
    t130 = t28 * t24
    t131 = t59 - t31 * t66 - t39 * t60 + t21 + t23 + t130 - t44 + t42
    t132 = t50 * (t125 - t52 * t66 - t51 * t60 + t54 * t74)
    t133 = t67 * t24
    t134 = pi_2 - t21 - t23 - t63 * t60 + t69 * t66 - t58 - t58 + t133 + t72
    t135 = t86 * t24
    t136 = t90 * t57
    t137 = t82 - t109 + t92 * t66 - t107 * t60 + t94 + t135 + t136 - t116
    t138 = t19 * (t131 + t48 * t74) - t132 + t56 * (t134 + t70 + t75 * t74)
    t139 = t138 + t77 * (t137 - t117 - t118 - t110 + t111 + t112 + t121 * t74)
    t140 = (t58 + t130) * t81 - t94 - t31 * t85 - (t21 + t42) * t89
    t141 = t140 - (pi1 - t41 + t43) * t95 + t39 * t101
    t142 = t141 + (t41 + t23 - t44) * t104 + t109 + t28 * t78 + t36 * t97
    t143 = t127 + t64 * t81 - t52 * t85 - t26 * t89 + t32 * t95 + t51 * t101
    t144 = t63 * t101 - t109 - (t41 - t71) * t95 + (t72 - t23) * t104
    t145 = t144 + (pi_2 - t58 + t133) * t81 + t69 * t85
    t146 = t145 + (t58 + t21 - t70) * t89 + t94 + t67 * t78 - t61 * t97
    t147 = t19 * (t142 + t48 * t120) - t50 * (t143 + t34 * t104 + t54 * t120)
    t148 = 2 * pi_2 + 2 * pi1 + (t82 + t135 + t136) * t81
    t149 = t148 - (t113 - t96 + t115) * t95 + t92 * t85
    t150 = t149 + (t110 - t94 - t111 - t112) * t89 + t107 * t101
    t151 = t150 - (t109 + t116 + t117 + t118) * t104 + t86 * t78 - t90 * t93
    t152 = t77 * (t151 + t102 * t97 - t105 * t108 + t121 * t120)
    t153 = (t147 + t56 * (t146 + t75 * t120) + t152) * t77
    var_tau = t123 * t19 - t129 + t139 * t56 + t153
    sigma_22 = t49 + t18 / t13
    var_omega = sigma_22 / t14**2
    return (slope, tau, var_tau, var_omega)


def _boundary_fixed_fisher(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    pi_1_star = t2 + pi1 * (1 - alpha1)
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t4 = pi_1_star * pi_2_star
    t5 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t6 = t5 + pi_2 * delta * pi1 * t3 / t4
    t7 = shift**2
    t8 = alpha2 - 1
    t9 = alpha1 - 1
    t10 = pi_2 * alpha1 * pi1 * t8 / pi_2_star + t2 * pi1 * t9 / pi_1_star
    t11 = t7 / pi_1_star + t7 / pi_2_star + t10 * delta**2
    t12 = 1 - (t11 + 2 * (pi_2 * shift * pi1 * t3 / t4) * delta)
    t13 = t6 / t12
    slope = -t13
    alpha_1_star = t2 / pi_1_star
    t14 = delta / 2
    mu_11_star = alpha_1_star * delta - t14 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t14 - alpha_2_star * delta - shift / pi_2_star
    tau = mu_11_star / 2 + mu_21_star / 2
    t15 = 1 / (2 * pi_1_star)
    t16 = pi_2 * (alpha2 * (alpha2 * m2_1**2 - m2_2))
    t17 = pi1 * (alpha1 * (alpha1 * m1_1**2 - m1_2))
    t18 = m2_1 * alpha2
    t19 = t18 * t8
    t20 = pi_2 * t19
    t21 = t14 - mu_11_star
    t22 = pi_2 * t21
    t23 = alpha2 * t8
    t24 = t20 + t22 * t23
    t25 = t0 * t9
    t26 = pi1 * t25
    t27 = mu_11_star + t14
    t28 = pi1 * t27
    t29 = alpha1 * t9
    t30 = pi1 * t0 + t26 - t28 * t29
    t31 = pi1 * (m1_2 * alpha1)
    t32 = t22 * t19
    t33 = pi1 - t16 - t17 - t24 * t21 + t30 * t27 - t31 - t31 - t32
    t34 = t28 * t25
    t35 = 1 / (2 * pi_2_star)
    t36 = pi_2 * (m2_2 * alpha2)
    t37 = t36 + t31
    t38 = mu_21_star + t14
    t39 = pi1 * t38
    t40 = t39 * t29 - t26
    t41 = mu_21_star - t14
    t42 = pi_2 * t41
    t43 = pi_2 * t18 + t20 - t42 * t23
    t44 = t42 * t19
    t45 = t39 * t25
    t46 = t37 + t40 * t27 + t43 * t21 + t16 + t17 - t44 - t39 * t0 - t45
    t47 = t37 - t24 * t41 - t30 * t38 + t16 + t17 + t22 * t18 - t34 + t32
    t48 = pi_2 - t16 - t17 - t40 * t38 + t43 * t41 - t36 - t36 + t42 * t18
    t49 = (t15 * (t33 + t28 * t0 + t34) + t35 * t46) * t15
    var_tau = t49 + (t15 * t47 + t35 * (t48 + t45 + t44)) * t35
    sigma_22 = 1 / pi_1_star + 1 / pi_2_star + t6**2 / t12
    var_omega = sigma_22 / t13**2
    return (slope, tau, var_tau, var_omega)


def _boundary_iid_fisher(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    pi_1_star = t2 + pi1 * (1 - alpha1)
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t4 = pi_1_star * pi_2_star
    t5 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t6 = t5 + pi_2 * delta * pi1 * t3 / t4
    t7 = shift**2
    t8 = alpha2 - 1
    t9 = alpha1 - 1
    t10 = pi_2 * alpha1 * pi1 * t8 / pi_2_star + t2 * pi1 * t9 / pi_1_star
    t11 = t7 / pi_1_star + t7 / pi_2_star + t10 * delta**2
    t12 = 1 - (t11 + 2 * (pi_2 * shift * pi1 * t3 / t4) * delta)
    t13 = t6 / t12
    slope = -t13
    alpha_1_star = t2 / pi_1_star
    t14 = delta / 2
    mu_11_star = alpha_1_star * delta - t14 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t14 - alpha_2_star * delta - shift / pi_2_star
    tau = mu_11_star / 2 + mu_21_star / 2
    t15 = 1 / (2 * pi_1_star)
    t16 = pi_2 * (alpha2 * (alpha2 * m2_1**2 - m2_2))
    t17 = pi1 * (alpha1 * (alpha1 * m1_1**2 - m1_2))
    t18 = m2_1 * alpha2
    t19 = t18 * t8
    t20 = pi_2 * t19
    t21 = t14 - mu_11_star
    t22 = pi_2 * t21
    t23 = alpha2 * t8
    t24 = t20 + t22 * t23
    t25 = t0 * t9
    t26 = pi1 * t25
    t27 = mu_11_star + t14
    t28 = pi1 * t27
    t29 = alpha1 * t9
    t30 = pi1 * t0 + t26 - t28 * t29
    t31 = pi1 * (m1_2 * alpha1)
    t32 = t22 * t19
    t33 = pi1 - t16 - t17 - t24 * t21 + t30 * t27 - t31 - t31 - t32
    t34 = t28 * t25
    t35 = pi_2 * pi1
    t36 = alpha1 * t27 - mu_11_star - t14 - t0 - (t18 + alpha2 * t21)
    t37 = t35 * t36
    t38 = 1 / (2 * pi_2_star)
    t39 = pi_2 * (m2_2 * alpha2)
    t40 = t39 + t31
    t41 = mu_21_star + t14
    t42 = pi1 * t41
    t43 = t42 * t29 - t26
    t44 = mu_21_star - t14
    t45 = pi_2 * t44
    t46 = pi_2 * t18 + t20 - t45 * t23
    t47 = t45 * t19
    t48 = t42 * t25
    t49 = t0 - alpha1 * t41 - (t14 - mu_21_star + alpha2 * t44 - t18)
    t50 = t35 * t49
    t51 = t40 + t43 * t27 + t46 * t21 + t16 + t17 - t47 - t42 * t0 - t48
    t52 = t15 * (t33 + t28 * t0 + t34 + t37 * t36) + t38 * (t51 + t50 * t36)
    t53 = t40 - t24 * t44 - t30 * t41 + t16 + t17 + t22 * t18 - t34 + t32
    t54 = pi_2 - t16 - t17 - t43 * t41 + t46 * t44 - t39 - t39 + t45 * t18
    t55 = (t15 * (t53 + t37 * t49) + t38 * (t54 + t48 + t47 + t50 * t49)) * t38
    var_tau = t52 * t15 + t55
    sigma_22 = 1 / pi_1_star + 1 / pi_2_star + t6**2 / t12
    var_omega = sigma_22 / t13**2
    return (slope, tau, var_tau, var_omega)


def biased_boundary(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    p: Block,
    *,
    design: str,
    rule: str,
) -> tuple[Block, Block, Block, Block, Block]:
    """Gives slope, tau, var_tau, var_omega, bias."""
    if design == "fixed" and rule == "bayes":
        return _biased_boundary_fixed_bayes(
            pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3, p
        )
    if design == "iid" and rule == "bayes":
        return _biased_boundary_iid_bayes(
            pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3, p
        )
    if design == "fixed" and rule == "fisher":
        return _biased_boundary_fixed_fisher(
            pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3, p
        )
    if design == "iid" and rule == "fisher":
        return _biased_boundary_iid_fisher(
            pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3, p
        )
    raise ValueError(f"no such case: {(design, rule)}")


def _biased_boundary_fixed_bayes(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    p: Block,
) -> tuple[Block, Block, Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    pi_1_star = t2 + pi1 * (1 - alpha1)
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t4 = pi_1_star * pi_2_star
    t5 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t6 = t5 + pi_2 * delta * pi1 * t3 / t4
    t7 = shift**2
    t8 = alpha2 - 1
    t9 = alpha1 - 1
    t10 = pi_2 * alpha1 * pi1 * t8 / pi_2_star + t2 * pi1 * t9 / pi_1_star
    t11 = t7 / pi_1_star + t7 / pi_2_star + t10 * delta**2
    t12 = t11 + 2 * (pi_2 * shift * pi1 * t3 / t4) * delta
    t13 = 1 - t12
    t14 = t6 / t13
    slope = -t14
    alpha_1_star = t2 / pi_1_star
    t15 = delta / 2
    mu_11_star = alpha_1_star * delta - t15 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t15 - alpha_2_star * delta - shift / pi_2_star
    t16 = pi_2 * (1 - 2 * alpha2) + pi1 * (2 * alpha1 - 1)
    log_odds = np.where(t16 > 0, np.log1p(t16 / pi_1_star), -np.log1p(-t16 / pi_2_star))
    tau = mu_11_star / 2 + mu_21_star / 2 + log_odds / t14
    t17 = log_odds * t13
    t18 = t6**2
    t19 = t18 * pi_1_star
    t20 = 1 / (2 * pi_1_star) - t17 / t19
    t21 = alpha2 * (alpha2 * m2_1**2 - m2_2)
    t22 = pi_2 * t21
    t23 = alpha1 * (alpha1 * m1_1**2 - m1_2)
    t24 = pi1 * t23
    t25 = m2_1 * alpha2
    t26 = t25 * t8
    t27 = pi_2 * t26
    t28 = t15 - mu_11_star
    t29 = pi_2 * t28
    t30 = alpha2 * t8
    t31 = t29 * t30
    t32 = t27 + t31
    t33 = pi1 * t0
    t34 = t0 * t9
    t35 = pi1 * t34
    t36 = mu_11_star + t15
    t37 = pi1 * t36
    t38 = alpha1 * t9
    t39 = t37 * t38
    t40 = t33 + t35 - t39
    t41 = m1_2 * alpha1
    t42 = pi1 * t41
    t43 = t29 * t26
    t44 = t37 * t0
    t45 = t37 * t34
    t46 = pi1 - t22 - t24 - t32 * t28 + t40 * t36 - t42 - t42 - t43 + t44
    t47 = t46 + t45
    t48 = 1 / pi_1_star + 1 / pi_2_star
    t49 = t13 * t48
    t50 = t49 / t6
    t51 = pi1 * t38
    t52 = pi_2 * t30
    t53 = t51 * t36 - t27 - t35 - t33 - t52 * t28
    t54 = t18 * pi_2_star
    t55 = 1 / (2 * pi_2_star) + t17 / t54
    t56 = m2_2 * alpha2
    t57 = pi_2 * t56
    t58 = t57 + t42
    t59 = mu_21_star + t15
    t60 = pi1 * t59
    t61 = t60 * t38
    t62 = t61 - t35
    t63 = pi_2 * t25
    t64 = t63 + t27
    t65 = mu_21_star - t15
    t66 = pi_2 * t65
    t67 = t66 * t30
    t68 = t64 - t67
    t69 = t66 * t26
    t70 = t60 * t0
    t71 = t60 * t34
    t72 = t58 + t62 * t36 + t68 * t28 + t22 + t24 - t69 - t70 - t71
    t73 = log_odds / t6
    t74 = alpha2 * (m2_2 - 1)
    t75 = pi_2 * t74
    t76 = 2 * mu_21_star
    t77 = delta - t76
    t78 = pi_2 * t77
    t79 = t78 * t25
    t80 = t28**2 - (t15 - mu_21_star) ** 2
    t81 = pi_2 * t80
    t82 = t81 * t30
    t83 = 2 * mu_11_star
    t84 = t76 - t83
    t85 = pi_2 * t84
    t86 = t85 * t26
    t87 = t75 + t79 - t82 - t86
    t88 = alpha2 * (m2_1 - m2_3)
    t89 = pi_2 * t88
    t90 = delta + t83
    t91 = pi1 * t90
    t92 = alpha1 * (m1_2 - 1)
    t93 = pi1 * t92
    t94 = t91 * t0
    t95 = t59**2 - t36**2
    t96 = pi1 * t95
    t97 = t96 * t38
    t98 = t83 - t76
    t99 = pi1 * t98
    t100 = t99 * t34
    t101 = t93 - t94 - t97 - t100
    t102 = alpha1 * (m1_1 - m1_3)
    t103 = pi1 * t102
    t104 = t78 * t56
    t105 = t81 * t26
    t106 = t85 * t21
    t107 = t96 * t0
    t108 = t87 * t28 - t89 - t91 + t101 * t36 + t103 + t104 - t105 - t106
    t109 = t99 * t41
    t110 = t91 * t41
    t111 = t96 * t34
    t112 = t99 * t23
    t113 = t108 + t107 + t109 + t110 + t111 + t112
    t114 = t52 + t51
    t115 = t39 - t27 - t35 - t33 - t31
    t116 = t64 + t35
    t117 = t116 - t67 - t61
    t118 = t75 - t93
    t119 = t118 + t79 - t82 - t86 + t94 + t97 + t100
    t120 = (t50 * t114 + t20 * t115 + t55 * t117 + t73 * t119) * t50
    t121 = t29 * t25
    t122 = t58 - t32 * t65 - t40 * t59 + t22 + t24 + t121 - t45 + t43
    t123 = t116 - t52 * t65 - t51 * t59
    t124 = t66 * t25
    t125 = pi_2 - t22 - t24 - t62 * t59 + t68 * t65 - t57 - t57 + t124 + t71
    t126 = t125 + t69
    t127 = t81 * t25
    t128 = t85 * t56
    t129 = t78 - t103 + t87 * t65 - t101 * t59 + t89 + t127 + t128 - t110
    t130 = t129 - t111 - t112 - t104 + t105 + t106
    t131 = (t20 * t47 - t50 * t53 + t55 * t72 + t73 * t113) * t20 - t120
    t132 = (t57 + t121) * t77 - t89 - t32 * t80 - (t22 + t43) * t84
    t133 = t132 - (pi1 - t42 + t44) * t90 + t40 * t95
    t134 = t133 + (t42 + t24 - t45) * t98 + t103 + t29 * t74 + t37 * t92
    t135 = t118 + t63 * t77 - t52 * t80 - t27 * t84 + t33 * t90 + t51 * t95
    t136 = t135 + t35 * t98
    t137 = t62 * t95 - t103 - (t42 - t70) * t90 + (t71 - t24) * t98
    t138 = t137 + (pi_2 - t57 + t124) * t77 + t68 * t80
    t139 = t138 + (t57 + t22 - t69) * t84 + t89 + t66 * t74 - t60 * t92
    t140 = 2 * pi_2 + 2 * pi1 + (t78 + t127 + t128) * t77
    t141 = t140 - (t107 - t91 + t109) * t90 + t87 * t80
    t142 = t141 + (t104 - t89 - t105 - t106) * t84 + t101 * t95
    t143 = t142 - (t103 + t110 + t111 + t112) * t98 + t81 * t74 - t85 * t88
    t144 = t73 * (t143 + t96 * t92 - t99 * t102)
    t145 = t131 + (t20 * t122 - t50 * t123 + t55 * t126 + t73 * t130) * t55
    var_tau = t145 + (t20 * t134 - t50 * t136 + t55 * t139 + t144) * t73
    sigma_22 = t48 + t18 / t13
    var_omega = sigma_22 / t14**2
    t146 = pi_1_star**2
    t147 = t17 / (t18 * t146) - 1 / (2 * t146) + t49 / t19
    t148 = pi_2_star**2
    t149 = 1 / (2 * t148) + t17 / (t18 * t148) - t49 / t54
    t150 = t48 / t6
    t151 = t147 * t115 - t13 * (1 / t146 - 1 / t148) / t6 * t114 + t149 * t117
    t152 = 2 * log_odds
    t153 = t152 * t13
    t154 = t18 * t6
    t155 = t154 * t146
    t156 = (t153 / t155 - t152 / (t6 * pi_1_star)) * t47
    t157 = t152 * (t4 - t4 * t12) / (t155 * t148)
    t158 = log_odds / t19
    t159 = t151 - t150 * t119 + t147 * t53 + t156 - t157 * t72 - t158 * t113
    t160 = (t153 / (t154 * t148) - t152 / (t6 * pi_2_star)) * t126
    t161 = log_odds / t54
    t162 = t159 + t149 * t123 - t157 * t122 + t160 + t161 * t130 - t150 * t136
    t163 = 2 * t6
    t164 = t13 / (t163 * pi_1_star) - t17 / t6 - t13 / (t163 * pi_2_star)
    bias = (t162 - t158 * t134 + t161 * t139) / 2 + (p - 1) * t164 + t153 / t6
    return (slope, tau, var_tau, var_omega, bias)


def _biased_boundary_iid_bayes(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    p: Block,
) -> tuple[Block, Block, Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    t4 = 1 - alpha1
    pi_1_star = t2 + pi1 * t4
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t5 = pi_1_star * pi_2_star
    t6 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t7 = t6 + pi_2 * delta * pi1 * t3 / t5
    t8 = shift**2
    t9 = alpha2 - 1
    t10 = alpha1 - 1
    t11 = pi_2 * alpha1 * pi1 * t9 / pi_2_star + t2 * pi1 * t10 / pi_1_star
    t12 = t8 / pi_1_star + t8 / pi_2_star + t11 * delta**2
    t13 = t12 + 2 * (pi_2 * shift * pi1 * t3 / t5) * delta
    t14 = 1 - t13
    t15 = t7 / t14
    slope = -t15
    alpha_1_star = t2 / pi_1_star
    t16 = delta / 2
    mu_11_star = alpha_1_star * delta - t16 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t16 - alpha_2_star * delta - shift / pi_2_star
    t17 = pi_2 * (1 - 2 * alpha2) + pi1 * (2 * alpha1 - 1)
    log_odds = np.where(t17 > 0, np.log1p(t17 / pi_1_star), -np.log1p(-t17 / pi_2_star))
    tau = mu_11_star / 2 + mu_21_star / 2 + log_odds / t15
    t18 = log_odds * t14
    t19 = t7**2
    t20 = t19 * pi_1_star
    t21 = 1 / (2 * pi_1_star) - t18 / t20
    t22 = alpha2 * (alpha2 * m2_1**2 - m2_2)
    t23 = pi_2 * t22
    t24 = alpha1 * (alpha1 * m1_1**2 - m1_2)
    t25 = pi1 * t24
    t26 = m2_1 * alpha2
    t27 = t26 * t9
    t28 = pi_2 * t27
    t29 = t16 - mu_11_star
    t30 = pi_2 * t29
    t31 = alpha2 * t9
    t32 = t30 * t31
    t33 = t28 + t32
    t34 = pi1 * t0
    t35 = t0 * t10
    t36 = pi1 * t35
    t37 = mu_11_star + t16
    t38 = pi1 * t37
    t39 = alpha1 * t10
    t40 = t38 * t39
    t41 = t34 + t36 - t40
    t42 = m1_2 * alpha1
    t43 = pi1 * t42
    t44 = t30 * t27
    t45 = t38 * t0
    t46 = t38 * t35
    t47 = pi1 - t23 - t25 - t33 * t29 + t41 * t37 - t43 - t43 - t44 + t45
    t48 = pi_2 * pi1
    t49 = alpha1 * t37 - mu_11_star - t16 - t0 - (t26 + alpha2 * t29)
    t50 = t48 * t49
    t51 = t47 + t46 + t50 * t49
    t52 = 1 / pi_1_star + 1 / pi_2_star
    t53 = t14 * t52
    t54 = t53 / t7
    t55 = pi1 * t39
    t56 = pi_2 * t31
    t57 = t4 - alpha2
    t58 = t48 * t57
    t59 = t55 * t37 - t28 - t36 - t34 - t56 * t29 + t58 * t49
    t60 = t19 * pi_2_star
    t61 = 1 / (2 * pi_2_star) + t18 / t60
    t62 = m2_2 * alpha2
    t63 = pi_2 * t62
    t64 = t63 + t43
    t65 = mu_21_star + t16
    t66 = pi1 * t65
    t67 = t66 * t39
    t68 = t67 - t36
    t69 = pi_2 * t26
    t70 = t69 + t28
    t71 = mu_21_star - t16
    t72 = pi_2 * t71
    t73 = t72 * t31
    t74 = t70 - t73
    t75 = t72 * t27
    t76 = t66 * t0
    t77 = t66 * t35
    t78 = t16 - mu_21_star
    t79 = t0 - alpha1 * t65 - (t78 + alpha2 * t71 - t26)
    t80 = t48 * t79
    t81 = t64 + t68 * t37 + t74 * t29 + t23 + t25 - t75 - t76 - t77
    t82 = t81 + t80 * t49
    t83 = log_odds / t7
    t84 = alpha2 * (m2_2 - 1)
    t85 = pi_2 * t84
    t86 = 2 * mu_21_star
    t87 = delta - t86
    t88 = pi_2 * t87
    t89 = t88 * t26
    t90 = t78**2
    t91 = t29**2 - t90
    t92 = pi_2 * t91
    t93 = t92 * t31
    t94 = 2 * mu_11_star
    t95 = t86 - t94
    t96 = pi_2 * t95
    t97 = t96 * t27
    t98 = t85 + t89 - t93 - t97
    t99 = alpha2 * (m2_1 - m2_3)
    t100 = pi_2 * t99
    t101 = delta + t94
    t102 = pi1 * t101
    t103 = alpha1 * (m1_2 - 1)
    t104 = pi1 * t103
    t105 = t102 * t0
    t106 = t37**2
    t107 = t65**2 - t106
    t108 = pi1 * t107
    t109 = t108 * t39
    t110 = t94 - t86
    t111 = pi1 * t110
    t112 = t111 * t35
    t113 = t104 - t105 - t109 - t112
    t114 = alpha1 * (m1_1 - m1_3)
    t115 = pi1 * t114
    t116 = t88 * t62
    t117 = t92 * t27
    t118 = t96 * t22
    t119 = t108 * t0
    t120 = t98 * t29 - t100 - t102 + t113 * t37 + t115 + t116 - t117 - t118
    t121 = t111 * t42
    t122 = t102 * t42
    t123 = t108 * t35
    t124 = t111 * t24
    t125 = t106 + alpha1 * t107 + t0 * t110 + 1
    t126 = t125 - (t90 + alpha2 * t91 + t26 * t95 + 1)
    t127 = t48 * t126
    t128 = t120 + t119 + t121 + t122 + t123 + t124 + t127 * t49
    t129 = t40 - t28 - t36 - t34 - t32 + t50 * t57
    t130 = t58 * t57 - t56 - t55
    t131 = t70 + t36
    t132 = t131 - t73 - t67 + t80 * t57
    t133 = t85 - t104
    t134 = t133 + t89 - t93 - t97 + t105 + t109 + t112 + t127 * t57
    t135 = (t21 * t129 - t54 * t130 + t61 * t132 + t83 * t134) * t54
    t136 = t30 * t26
    t137 = t64 - t33 * t71 - t41 * t65 + t23 + t25 + t136 - t46 + t44
    t138 = t137 + t50 * t79
    t139 = t131 - t56 * t71 - t55 * t65 + t58 * t79
    t140 = t72 * t26
    t141 = pi_2 - t23 - t25 - t68 * t65 + t74 * t71 - t63 - t63 + t140 + t77
    t142 = t141 + t75 + t80 * t79
    t143 = t92 * t26
    t144 = t96 * t62
    t145 = t88 - t115 + t98 * t71 - t113 * t65 + t100 + t143 + t144 - t122
    t146 = t145 - t123 - t124 - t116 + t117 + t118 + t127 * t79
    t147 = (t21 * t51 - t54 * t59 + t61 * t82 + t83 * t128) * t21 - t135
    t148 = (t63 + t136) * t87 - t100 - t33 * t91 - (t23 + t44) * t95
    t149 = t148 - (pi1 - t43 + t45) * t101 + t41 * t107
    t150 = t149 + (t43 + t25 - t46) * t110 + t115 + t30 * t84 + t38 * t103
    t151 = t150 + t50 * t126
    t152 = t133 + t69 * t87 - t56 * t91 - t28 * t95 + t34 * t101 + t55 * t107
    t153 = t152 + t36 * t110 + t58 * t126
    t154 = t68 * t107 - t115 - (t43 - t76) * t101 + (t77 - t25) * t110
    t155 = t154 + (pi_2 - t63 + t140) * t87 + t74 * t91
    t156 = t155 + (t63 + t23 - t75) * t95 + t100 + t72 * t84 - t66 * t103
    t157 = t156 + t80 * t126
    t158 = 2 * pi_2 + 2 * pi1 + (t88 + t143 + t144) * t87
    t159 = t158 - (t119 - t102 + t121) * t101 + t98 * t91
    t160 = t159 + (t116 - t100 - t117 - t118) * t95 + t113 * t107
    t161 = t160 - (t115 + t122 + t123 + t124) * t110 + t92 * t84 - t96 * t99
    t162 = t83 * (t161 + t108 * t103 - t111 * t114 + t127 * t126)
    t163 = t147 + (t21 * t138 - t54 * t139 + t61 * t142 + t83 * t146) * t61
    var_tau = t163 + (t21 * t151 - t54 * t153 + t61 * t157 + t162) * t83
    sigma_22 = t52 + t19 / t14
    var_omega = sigma_22 / t15**2
    t164 = pi_1_star**2
    t165 = pi_2_star**2
    t166 = t18 / (t19 * t164) - 1 / (2 * t164) + t53 / t20
    t167 = 1 / (2 * t165) + t18 / (t19 * t165) - t53 / t60
    t168 = t52 / t7
    t169 = t14 * (1 / t164 - 1 / t165) / t7 * t130 + t166 * t129 + t167 * t132
    t170 = 2 * log_odds
    t171 = t170 * t14
    t172 = t19 * t7
    t173 = t172 * t164
    t174 = (t171 / t173 - t170 / (t7 * pi_1_star)) * t51
    t175 = t170 * (t5 - t5 * t13) / (t173 * t165)
    t176 = log_odds / t20
    t177 = t169 - t168 * t134 + t166 * t59 + t174 - t175 * t82 - t176 * t128
    t178 = (t171 / (t172 * t165) - t170 / (t7 * pi_2_star)) * t142
    t179 = log_odds / t60
    t180 = t177 + t167 * t139 - t175 * t138 + t178 + t179 * t146 - t168 * t153
    t181 = 2 * t7
    t182 = t14 / (t181 * pi_1_star) - t18 / t7 - t14 / (t181 * pi_2_star)
    bias = (t180 - t176 * t151 + t179 * t157) / 2 + (p - 1) * t182 + t171 / t7
    return (slope, tau, var_tau, var_omega, bias)


def _biased_boundary_fixed_fisher(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    p: Block,
) -> tuple[Block, Block, Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    pi_1_star = t2 + pi1 * (1 - alpha1)
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t4 = pi_1_star * pi_2_star
    t5 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t6 = t5 + pi_2 * delta * pi1 * t3 / t4
    t7 = shift**2
    t8 = alpha2 - 1
    t9 = alpha1 - 1
    t10 = pi_2 * alpha1 * pi1 * t8 / pi_2_star + t2 * pi1 * t9 / pi_1_star
    t11 = t7 / pi_1_star + t7 / pi_2_star + t10 * delta**2
    t12 = 1 - (t11 + 2 * (pi_2 * shift * pi1 * t3 / t4) * delta)
    t13 = t6 / t12
    slope = -t13
    alpha_1_star = t2 / pi_1_star
    t14 = delta / 2
    mu_11_star = alpha_1_star * delta - t14 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t14 - alpha_2_star * delta - shift / pi_2_star
    tau = mu_11_star / 2 + mu_21_star / 2
    t15 = 1 / (2 * pi_1_star)
    t16 = pi_2 * (alpha2 * (alpha2 * m2_1**2 - m2_2))
    t17 = pi1 * (alpha1 * (alpha1 * m1_1**2 - m1_2))
    t18 = m2_1 * alpha2
    t19 = t18 * t8
    t20 = pi_2 * t19
    t21 = t14 - mu_11_star
    t22 = pi_2 * t21
    t23 = alpha2 * t8
    t24 = t22 * t23
    t25 = t20 + t24
    t26 = pi1 * t0
    t27 = t0 * t9
    t28 = pi1 * t27
    t29 = mu_11_star + t14
    t30 = pi1 * t29
    t31 = alpha1 * t9
    t32 = t30 * t31
    t33 = t26 + t28 - t32
    t34 = pi1 * (m1_2 * alpha1)
    t35 = t22 * t19
    t36 = pi1 - t16 - t17 - t25 * t21 + t33 * t29 - t34 - t34 - t35
    t37 = t30 * t27
    t38 = 1 / (2 * pi_2_star)
    t39 = pi_2 * (m2_2 * alpha2)
    t40 = t39 + t34
    t41 = mu_21_star + t14
    t42 = pi1 * t41
    t43 = t42 * t31
    t44 = t43 - t28
    t45 = pi_2 * t18 + t20
    t46 = mu_21_star - t14
    t47 = pi_2 * t46
    t48 = t47 * t23
    t49 = t45 - t48
    t50 = t47 * t19
    t51 = t42 * t27
    t52 = t40 + t44 * t29 + t49 * t21 + t16 + t17 - t50 - t42 * t0 - t51
    t53 = t40 - t25 * t46 - t33 * t41 + t16 + t17 + t22 * t18 - t37 + t35
    t54 = pi_2 - t16 - t17 - t44 * t41 + t49 * t46 - t39 - t39 + t47 * t18
    t55 = (t15 * (t36 + t30 * t0 + t37) + t38 * t52) * t15
    var_tau = t55 + (t15 * t53 + t38 * (t54 + t51 + t50)) * t38
    sigma_22 = 1 / pi_1_star + 1 / pi_2_star + t6**2 / t12
    var_omega = sigma_22 / t13**2
    t56 = 1 / (2 * pi_2_star**2)
    t57 = t45 + t28
    t58 = 1 / (2 * pi_1_star**2)
    t59 = pi1 * t31
    t60 = pi_2 * t23
    t61 = t56 * (t57 - t48 - t43) - t58 * (t32 - t20 - t28 - t26 - t24)
    t62 = t61 - t58 * (t59 * t29 - t20 - t28 - t26 - t60 * t21)
    t63 = 2 * t6
    t64 = (p - 1) * (t12 / (t63 * pi_1_star) - t12 / (t63 * pi_2_star))
    bias = (t62 + t56 * (t57 - t60 * t46 - t59 * t41)) / 2 + t64
    return (slope, tau, var_tau, var_omega, bias)


def _biased_boundary_iid_fisher(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    p: Block,
) -> tuple[Block, Block, Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    t4 = 1 - alpha1
    pi_1_star = t2 + pi1 * t4
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t5 = pi_1_star * pi_2_star
    t6 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t7 = t6 + pi_2 * delta * pi1 * t3 / t5
    t8 = shift**2
    t9 = alpha2 - 1
    t10 = alpha1 - 1
    t11 = pi_2 * alpha1 * pi1 * t9 / pi_2_star + t2 * pi1 * t10 / pi_1_star
    t12 = t8 / pi_1_star + t8 / pi_2_star + t11 * delta**2
    t13 = 1 - (t12 + 2 * (pi_2 * shift * pi1 * t3 / t5) * delta)
    t14 = t7 / t13
    slope = -t14
    alpha_1_star = t2 / pi_1_star
    t15 = delta / 2
    mu_11_star = alpha_1_star * delta - t15 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t15 - alpha_2_star * delta - shift / pi_2_star
    tau = mu_11_star / 2 + mu_21_star / 2
    t16 = 1 / (2 * pi_1_star)
    t17 = pi_2 * (alpha2 * (alpha2 * m2_1**2 - m2_2))
    t18 = pi1 * (alpha1 * (alpha1 * m1_1**2 - m1_2))
    t19 = m2_1 * alpha2
    t20 = t19 * t9
    t21 = pi_2 * t20
    t22 = t15 - mu_11_star
    t23 = pi_2 * t22
    t24 = alpha2 * t9
    t25 = t23 * t24
    t26 = t21 + t25
    t27 = pi1 * t0
    t28 = t0 * t10
    t29 = pi1 * t28
    t30 = mu_11_star + t15
    t31 = pi1 * t30
    t32 = alpha1 * t10
    t33 = t31 * t32
    t34 = t27 + t29 - t33
    t35 = pi1 * (m1_2 * alpha1)
    t36 = t23 * t20
    t37 = pi1 - t17 - t18 - t26 * t22 + t34 * t30 - t35 - t35 - t36
    t38 = t31 * t28
    t39 = pi_2 * pi1
    t40 = alpha1 * t30 - mu_11_star - t15 - t0 - (t19 + alpha2 * t22)
    t41 = t39 * t40
    t42 = 1 / (2 * pi_2_star)
    t43 = pi_2 * (m2_2 * alpha2)
    t44 = t43 + t35
    t45 = mu_21_star + t15
    t46 = pi1 * t45
    t47 = t46 * t32
    t48 = t47 - t29
    t49 = pi_2 * t19 + t21
    t50 = mu_21_star - t15
    t51 = pi_2 * t50
    t52 = t51 * t24
    t53 = t49 - t52
    t54 = t51 * t20
    t55 = t46 * t28
    t56 = t0 - alpha1 * t45 - (t15 - mu_21_star + alpha2 * t50 - t19)
    t57 = t39 * t56
    t58 = t44 + t48 * t30 + t53 * t22 + t17 + t18 - t54 - t46 * t0 - t55
    t59 = t16 * (t37 + t31 * t0 + t38 + t41 * t40) + t42 * (t58 + t57 * t40)
    t60 = t44 - t26 * t50 - t34 * t45 + t17 + t18 + t23 * t19 - t38 + t36
    t61 = pi_2 - t17 - t18 - t48 * t45 + t53 * t50 - t43 - t43 + t51 * t19
    t62 = (t16 * (t60 + t41 * t56) + t42 * (t61 + t55 + t54 + t57 * t56)) * t42
    var_tau = t59 * t16 + t62
    sigma_22 = 1 / pi_1_star + 1 / pi_2_star + t7**2 / t13
    var_omega = sigma_22 / t14**2
    t63 = 1 / (2 * pi_2_star**2)
    t64 = t49 + t29
    t65 = t4 - alpha2
    t66 = 1 / (2 * pi_1_star**2)
    t67 = t66 * (t33 - t21 - t29 - t27 - t25 + t41 * t65)
    t68 = pi1 * t32
    t69 = pi_2 * t24
    t70 = t39 * t65
    t71 = t66 * (t68 * t30 - t21 - t29 - t27 - t69 * t22 + t70 * t40)
    t72 = t63 * (t64 - t52 - t47 + t57 * t65) - t67 - t71
    t73 = 2 * t7
    t74 = (p - 1) * (t13 / (t73 * pi_1_star) - t13 / (t73 * pi_2_star))
    bias = (t72 + t63 * (t64 - t69 * t50 - t68 * t45 + t70 * t56)) / 2 + t74
    return (slope, tau, var_tau, var_omega, bias)


def error_rates(
    pi1: Block,
    delta: Block,
    n: Block,
    p: Block,
    tau: Block,
    var_tau: Block,
    var_omega: Block,
    bias: Block,
) -> tuple[Block, Block, Block, Block, Block, Block]:
    """Gives mean1, mean2, mean, sd1, sd2, sd."""
    t0 = delta / 2
    D_1 = tau + t0
    R_1_0 = special.ndtr(-D_1)
    t1 = np.sqrt(2)
    t2 = D_1**2
    t3 = 2 * np.sqrt(np.pi)
    t4 = t1 * np.exp(-t2 / 2) / t3
    t5 = bias * t4 / n
    t6 = p - 1
    t7 = var_tau + var_omega * t6
    t8 = 2 * n
    t9 = D_1 * t7 * t4 / t8
    mean1 = R_1_0 - t5 + t9
    D_2 = t0 - tau
    R_2_0 = special.ndtr(-D_2)
    t10 = D_2**2
    t11 = t1 * np.exp(-t10 / 2) / t3
    t12 = bias * t11 / n
    t13 = D_2 * t7 * t11 / t8
    mean2 = R_2_0 + t12 + t13
    pi_2 = 1 - pi1
    limiting_average = R_1_0 * pi1 + R_2_0 * pi_2
    mean = limiting_average + pi_2 * (t12 + t13) + pi1 * (t9 - t5)
    t14 = var_tau / n
    t15 = var_tau**2 + var_omega**2 * t6
    t16 = n**2
    t17 = 2 * t16
    sd1 = np.sqrt(t14 + t2 * t15 / t17) * t4
    sd2 = np.sqrt(t14 + t10 * t15 / t17) * t11
    t18 = tau * delta / 2 - np.log(pi1 / pi_2) / 2
    t19 = 2 * t18
    t20 = D_1 * (2 * special.expit(-t19)) + D_2 * (2 * special.expit(t19))
    t21 = np.sqrt(var_tau * np.tanh(t18) ** 2 / n + t20**2 * t15 / (8 * t16))
    sd = t21 * (pi_2 * t11 + pi1 * t4)
    return (mean1, mean2, mean, sd1, sd2, sd)


def coefficients(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    *,
    design: str,
    rule: str,
) -> tuple[Block, Block, Block]:
    """Gives intercept, slope, covariance."""
    if design == "fixed" and rule == "bayes":
        return _coefficients_fixed_bayes(
            pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3
        )
    if design == "iid" and rule == "bayes":
        return _coefficients_iid_bayes(
            pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3
        )
    if design == "fixed" and rule == "fisher":
        return _coefficients_fixed_fisher(
            pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3
        )
    if design == "iid" and rule == "fisher":
        return _coefficients_iid_fisher(
            pi1, delta, alpha1, alpha2, m1_1, m2_1, m1_2, m2_2, m1_3, m2_3
        )
    raise ValueError(f"no such case: {(design, rule)}")


def _coefficients_fixed_bayes(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    pi_1_star = t2 + pi1 * (1 - alpha1)
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t4 = pi_1_star * pi_2_star
    t5 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t6 = t5 + pi_2 * delta * pi1 * t3 / t4
    t7 = shift**2
    t8 = alpha2 - 1
    t9 = alpha1 - 1
    t10 = pi_2 * alpha1 * pi1 * t8 / pi_2_star + t2 * pi1 * t9 / pi_1_star
    t11 = t7 / pi_1_star + t7 / pi_2_star + t10 * delta**2
    t12 = 1 - (t11 + 2 * (pi_2 * shift * pi1 * t3 / t4) * delta)
    t13 = t6 / t12
    alpha_1_star = t2 / pi_1_star
    t14 = delta / 2
    mu_11_star = alpha_1_star * delta - t14 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t14 - alpha_2_star * delta - shift / pi_2_star
    t15 = mu_11_star / 2 + mu_21_star / 2
    t16 = pi_2 * (1 - 2 * alpha2) + pi1 * (2 * alpha1 - 1)
    log_odds = np.where(t16 > 0, np.log1p(t16 / pi_1_star), -np.log1p(-t16 / pi_2_star))
    tau = t15 + log_odds / t13
    intercept = t13 * tau
    slope = -t13
    t17 = pi_1_star * t12
    t18 = t15 / t17 + t6 / (2 * pi_1_star * t12)
    t19 = alpha2 * (alpha2 * m2_1**2 - m2_2)
    t20 = pi_2 * t19
    t21 = alpha1 * (alpha1 * m1_1**2 - m1_2)
    t22 = pi1 * t21
    t23 = m2_1 * alpha2
    t24 = t23 * t8
    t25 = pi_2 * t24
    t26 = t14 - mu_11_star
    t27 = pi_2 * t26
    t28 = alpha2 * t8
    t29 = t27 * t28
    t30 = t25 + t29
    t31 = pi1 * t0
    t32 = t0 * t9
    t33 = pi1 * t32
    t34 = mu_11_star + t14
    t35 = pi1 * t34
    t36 = alpha1 * t9
    t37 = t35 * t36
    t38 = t31 + t33 - t37
    t39 = m1_2 * alpha1
    t40 = pi1 * t39
    t41 = t27 * t24
    t42 = t35 * t0
    t43 = t35 * t32
    t44 = pi1 - t20 - t22 - t30 * t26 + t38 * t34 - t40 - t40 - t41 + t42
    t45 = t44 + t43
    t46 = 1 / pi_1_star + 1 / pi_2_star
    t47 = pi1 * t36
    t48 = pi_2 * t28
    t49 = pi_2_star * t12
    t50 = t6 / (2 * pi_2_star * t12) - t15 / t49
    t51 = m2_2 * alpha2
    t52 = pi_2 * t51
    t53 = t52 + t40
    t54 = mu_21_star + t14
    t55 = pi1 * t54
    t56 = t55 * t36
    t57 = t56 - t33
    t58 = pi_2 * t23
    t59 = t58 + t25
    t60 = mu_21_star - t14
    t61 = pi_2 * t60
    t62 = t61 * t28
    t63 = t59 - t62
    t64 = t61 * t24
    t65 = t55 * t0
    t66 = t55 * t32
    t67 = t53 + t57 * t34 + t63 * t26 + t20 + t22 - t64 - t65 - t66
    t68 = t18 * t45 - t46 * (t47 * t34 - t25 - t33 - t31 - t48 * t26)
    t69 = t12**2
    t70 = t6 * t15 / t69
    t71 = alpha2 * (m2_2 - 1)
    t72 = pi_2 * t71
    t73 = 2 * mu_21_star
    t74 = delta - t73
    t75 = pi_2 * t74
    t76 = t75 * t23
    t77 = t26**2 - (t14 - mu_21_star) ** 2
    t78 = pi_2 * t77
    t79 = t78 * t28
    t80 = 2 * mu_11_star
    t81 = t73 - t80
    t82 = pi_2 * t81
    t83 = t82 * t24
    t84 = t72 + t76 - t79 - t83
    t85 = alpha2 * (m2_1 - m2_3)
    t86 = pi_2 * t85
    t87 = delta + t80
    t88 = pi1 * t87
    t89 = alpha1 * (m1_2 - 1)
    t90 = pi1 * t89
    t91 = t88 * t0
    t92 = t54**2 - t34**2
    t93 = pi1 * t92
    t94 = t93 * t36
    t95 = t80 - t73
    t96 = pi1 * t95
    t97 = t96 * t32
    t98 = t90 - t91 - t94 - t97
    t99 = alpha1 * (m1_1 - m1_3)
    t100 = pi1 * t99
    t101 = t75 * t51
    t102 = t78 * t24
    t103 = t82 * t19
    t104 = t93 * t0
    t105 = t84 * t26 - t86 - t88 + t98 * t34 + t100 + t101 - t102 - t103
    t106 = t96 * t39
    t107 = t88 * t39
    t108 = t93 * t32
    t109 = t96 * t21
    t110 = t105 + t104 + t106 + t107 + t108 + t109
    t111 = t68 + t50 * t67 - t70 * t110
    t112 = t59 + t33
    t113 = t46 * (t48 + t47) + t18 * (t37 - t25 - t33 - t31 - t29)
    t114 = t72 - t90
    t115 = t70 * (t114 + t76 - t79 - t83 + t91 + t94 + t97)
    t116 = t27 * t23
    t117 = t53 - t30 * t60 - t38 * t54 + t20 + t22 + t116 - t43 + t41
    t118 = t61 * t23
    t119 = pi_2 - t20 - t22 - t57 * t54 + t63 * t60 - t52 - t52 + t118 + t66
    t120 = t119 + t64
    t121 = t78 * t23
    t122 = t82 * t51
    t123 = t75 - t100 + t84 * t60 - t98 * t54 + t86 + t121 + t122 - t107
    t124 = t123 - t108 - t109 - t101 + t102 + t103
    t125 = t18 * t117 - t46 * (t112 - t48 * t60 - t47 * t54) + t50 * t120
    t126 = t125 - t70 * t124
    t127 = t111 * t18 - (t113 + t50 * (t112 - t62 - t56) - t115) * t46
    t128 = (t52 + t116) * t74 - t86 - t30 * t77 - (t20 + t41) * t81
    t129 = t128 - (pi1 - t40 + t42) * t87 + t38 * t92
    t130 = t129 + (t40 + t22 - t43) * t95 + t100 + t27 * t71 + t35 * t89
    t131 = t114 + t58 * t74 - t48 * t77 - t25 * t81 + t31 * t87 + t47 * t92
    t132 = t57 * t92 - t100 - (t40 - t65) * t87 + (t66 - t22) * t95
    t133 = t132 + (pi_2 - t52 + t118) * t74 + t63 * t77
    t134 = t133 + (t52 + t20 - t64) * t81 + t86 + t61 * t71 - t55 * t89
    t135 = 2 * pi_2 + 2 * pi1 + (t75 + t121 + t122) * t74
    t136 = t135 - (t104 - t88 + t106) * t87 + t84 * t77
    t137 = t136 + (t101 - t86 - t102 - t103) * t81 + t98 * t92
    t138 = t137 - (t100 + t107 + t108 + t109) * t95 + t78 * t71 - t82 * t85
    t139 = t138 + t93 * t89 - t96 * t99
    t140 = t18 * t130 - t46 * (t131 + t33 * t95) + t50 * t134 - t70 * t139
    sigma_00 = t127 + t126 * t50 - t140 * t70
    t141 = t6 / t69
    sigma_01 = t126 / t49 - t111 / t17 + t140 * t141
    t142 = (t120 / t49 - t117 / t17 + t141 * t124) / t49
    t143 = t142 - (t67 / t49 - t45 / t17 + t141 * t110) / t17
    sigma_11 = t143 + (t134 / t49 - t130 / t17 + t141 * t139) * t141
    sigma_22 = t46 + t6**2 / t12
    return (intercept, slope, ((sigma_00, sigma_01, 0), (sigma_01, sigma_11, 0), (0, 0, sigma_22)))


def _coefficients_iid_bayes(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    t4 = 1 - alpha1
    pi_1_star = t2 + pi1 * t4
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t5 = pi_1_star * pi_2_star
    t6 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t7 = t6 + pi_2 * delta * pi1 * t3 / t5
    t8 = shift**2
    t9 = alpha2 - 1
    t10 = alpha1 - 1
    t11 = pi_2 * alpha1 * pi1 * t9 / pi_2_star + t2 * pi1 * t10 / pi_1_star
    t12 = t8 / pi_1_star + t8 / pi_2_star + t11 * delta**2
    t13 = 1 - (t12 + 2 * (pi_2 * shift * pi1 * t3 / t5) * delta)
    t14 = t7 / t13
    alpha_1_star = t2 / pi_1_star
    t15 = delta / 2
    mu_11_star = alpha_1_star * delta - t15 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t15 - alpha_2_star * delta - shift / pi_2_star
    t16 = mu_11_star / 2 + mu_21_star / 2
    t17 = pi_2 * (1 - 2 * alpha2) + pi1 * (2 * alpha1 - 1)
    log_odds = np.where(t17 > 0, np.log1p(t17 / pi_1_star), -np.log1p(-t17 / pi_2_star))
    tau = t16 + log_odds / t14
    intercept = t14 * tau
    slope = -t14
    t18 = pi_1_star * t13
    t19 = t16 / t18 + t7 / (2 * pi_1_star * t13)
    t20 = alpha2 * (alpha2 * m2_1**2 - m2_2)
    t21 = pi_2 * t20
    t22 = alpha1 * (alpha1 * m1_1**2 - m1_2)
    t23 = pi1 * t22
    t24 = m2_1 * alpha2
    t25 = t24 * t9
    t26 = pi_2 * t25
    t27 = t15 - mu_11_star
    t28 = pi_2 * t27
    t29 = alpha2 * t9
    t30 = t28 * t29
    t31 = t26 + t30
    t32 = pi1 * t0
    t33 = t0 * t10
    t34 = pi1 * t33
    t35 = mu_11_star + t15
    t36 = pi1 * t35
    t37 = alpha1 * t10
    t38 = t36 * t37
    t39 = t32 + t34 - t38
    t40 = m1_2 * alpha1
    t41 = pi1 * t40
    t42 = t28 * t25
    t43 = t36 * t0
    t44 = t36 * t33
    t45 = pi1 - t21 - t23 - t31 * t27 + t39 * t35 - t41 - t41 - t42 + t43
    t46 = pi_2 * pi1
    t47 = alpha1 * t35 - mu_11_star - t15 - t0 - (t24 + alpha2 * t27)
    t48 = t46 * t47
    t49 = t45 + t44 + t48 * t47
    t50 = 1 / pi_1_star + 1 / pi_2_star
    t51 = pi1 * t37
    t52 = pi_2 * t29
    t53 = t4 - alpha2
    t54 = t46 * t53
    t55 = t50 * (t51 * t35 - t26 - t34 - t32 - t52 * t27 + t54 * t47)
    t56 = pi_2_star * t13
    t57 = t7 / (2 * pi_2_star * t13) - t16 / t56
    t58 = m2_2 * alpha2
    t59 = pi_2 * t58
    t60 = t59 + t41
    t61 = mu_21_star + t15
    t62 = pi1 * t61
    t63 = t62 * t37
    t64 = t63 - t34
    t65 = pi_2 * t24
    t66 = t65 + t26
    t67 = mu_21_star - t15
    t68 = pi_2 * t67
    t69 = t68 * t29
    t70 = t66 - t69
    t71 = t68 * t25
    t72 = t62 * t0
    t73 = t62 * t33
    t74 = t15 - mu_21_star
    t75 = t0 - alpha1 * t61 - (t74 + alpha2 * t67 - t24)
    t76 = t46 * t75
    t77 = t60 + t64 * t35 + t70 * t27 + t21 + t23 - t71 - t72 - t73
    t78 = t77 + t76 * t47
    t79 = t13**2
    t80 = t7 * t16 / t79
    t81 = alpha2 * (m2_2 - 1)
    t82 = pi_2 * t81
    t83 = 2 * mu_21_star
    t84 = delta - t83
    t85 = pi_2 * t84
    t86 = t85 * t24
    t87 = t74**2
    t88 = t27**2 - t87
    t89 = pi_2 * t88
    t90 = t89 * t29
    t91 = 2 * mu_11_star
    t92 = t83 - t91
    t93 = pi_2 * t92
    t94 = t93 * t25
    t95 = t82 + t86 - t90 - t94
    t96 = alpha2 * (m2_1 - m2_3)
    t97 = pi_2 * t96
    t98 = delta + t91
    t99 = pi1 * t98
    t100 = alpha1 * (m1_2 - 1)
    t101 = pi1 * t100
    t102 = t99 * t0
    t103 = t35**2
    t104 = t61**2 - t103
    t105 = pi1 * t104
    t106 = t105 * t37
    t107 = t91 - t83
    t108 = pi1 * t107
    t109 = t108 * t33
    t110 = t101 - t102 - t106 - t109
    t111 = alpha1 * (m1_1 - m1_3)
    t112 = pi1 * t111
    t113 = t85 * t58
    t114 = t89 * t25
    t115 = t93 * t20
    t116 = t105 * t0
    t117 = t95 * t27 - t97 - t99 + t110 * t35 + t112 + t113 - t114 - t115
    t118 = t108 * t40
    t119 = t99 * t40
    t120 = t105 * t33
    t121 = t108 * t22
    t122 = t103 + alpha1 * t104 + t0 * t107 + 1
    t123 = t122 - (t87 + alpha2 * t88 + t24 * t92 + 1)
    t124 = t46 * t123
    t125 = t117 + t116 + t118 + t119 + t120 + t121 + t124 * t47
    t126 = t19 * t49 - t55 + t57 * t78 - t80 * t125
    t127 = t19 * (t38 - t26 - t34 - t32 - t30 + t48 * t53)
    t128 = t66 + t34
    t129 = t127 - t50 * (t54 * t53 - t52 - t51)
    t130 = t82 - t101
    t131 = t80 * (t130 + t86 - t90 - t94 + t102 + t106 + t109 + t124 * t53)
    t132 = (t129 + t57 * (t128 - t69 - t63 + t76 * t53) - t131) * t50
    t133 = t28 * t24
    t134 = t60 - t31 * t67 - t39 * t61 + t21 + t23 + t133 - t44 + t42
    t135 = t134 + t48 * t75
    t136 = t68 * t24
    t137 = pi_2 - t21 - t23 - t64 * t61 + t70 * t67 - t59 - t59 + t136 + t73
    t138 = t137 + t71 + t76 * t75
    t139 = t19 * t135 - t50 * (t128 - t52 * t67 - t51 * t61 + t54 * t75)
    t140 = t89 * t24
    t141 = t93 * t58
    t142 = t85 - t112 + t95 * t67 - t110 * t61 + t97 + t140 + t141 - t119
    t143 = t142 - t120 - t121 - t113 + t114 + t115 + t124 * t75
    t144 = t139 + t57 * t138 - t80 * t143
    t145 = (t59 + t133) * t84 - t97 - t31 * t88 - (t21 + t42) * t92
    t146 = t145 - (pi1 - t41 + t43) * t98 + t39 * t104
    t147 = t146 + (t41 + t23 - t44) * t107 + t112 + t28 * t81 + t36 * t100
    t148 = t147 + t48 * t123
    t149 = t130 + t65 * t84 - t52 * t88 - t26 * t92 + t32 * t98 + t51 * t104
    t150 = t64 * t104 - t112 - (t41 - t72) * t98 + (t73 - t23) * t107
    t151 = t150 + (pi_2 - t59 + t136) * t84 + t70 * t88
    t152 = t151 + (t59 + t21 - t71) * t92 + t97 + t68 * t81 - t62 * t100
    t153 = t152 + t76 * t123
    t154 = 2 * pi_2 + 2 * pi1 + (t85 + t140 + t141) * t84
    t155 = t154 - (t116 - t99 + t118) * t98 + t95 * t88
    t156 = t155 + (t113 - t97 - t114 - t115) * t92 + t110 * t104
    t157 = t156 - (t112 + t119 + t120 + t121) * t107 + t89 * t81 - t93 * t96
    t158 = t157 + t105 * t100 - t108 * t111 + t124 * t123
    t159 = t19 * t148 - t50 * (t149 + t34 * t107 + t54 * t123) + t57 * t153
    t160 = t159 - t80 * t158
    sigma_00 = t126 * t19 - t132 + t144 * t57 - t160 * t80
    t161 = t7 / t79
    sigma_01 = t144 / t56 - t126 / t18 + t160 * t161
    t162 = (t138 / t56 - t135 / t18 + t161 * t143) / t56
    t163 = t162 - (t78 / t56 - t49 / t18 + t161 * t125) / t18
    sigma_11 = t163 + (t153 / t56 - t148 / t18 + t161 * t158) * t161
    sigma_22 = t50 + t7**2 / t13
    return (intercept, slope, ((sigma_00, sigma_01, 0), (sigma_01, sigma_11, 0), (0, 0, sigma_22)))


def _coefficients_fixed_fisher(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    pi_1_star = t2 + pi1 * (1 - alpha1)
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t4 = pi_1_star * pi_2_star
    t5 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t6 = t5 + pi_2 * delta * pi1 * t3 / t4
    t7 = shift**2
    t8 = alpha2 - 1
    t9 = alpha1 - 1
    t10 = pi_2 * alpha1 * pi1 * t8 / pi_2_star + t2 * pi1 * t9 / pi_1_star
    t11 = t7 / pi_1_star + t7 / pi_2_star + t10 * delta**2
    t12 = 1 - (t11 + 2 * (pi_2 * shift * pi1 * t3 / t4) * delta)
    t13 = t6 / t12
    alpha_1_star = t2 / pi_1_star
    t14 = delta / 2
    mu_11_star = alpha_1_star * delta - t14 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t14 - alpha_2_star * delta - shift / pi_2_star
    tau = mu_11_star / 2 + mu_21_star / 2
    intercept = t13 * tau
    slope = -t13
    t15 = pi_1_star * t12
    t16 = tau / t15 + t6 / (2 * pi_1_star * t12)
    t17 = alpha2 * (alpha2 * m2_1**2 - m2_2)
    t18 = pi_2 * t17
    t19 = alpha1 * (alpha1 * m1_1**2 - m1_2)
    t20 = pi1 * t19
    t21 = m2_1 * alpha2
    t22 = t21 * t8
    t23 = pi_2 * t22
    t24 = t14 - mu_11_star
    t25 = pi_2 * t24
    t26 = alpha2 * t8
    t27 = t23 + t25 * t26
    t28 = t0 * t9
    t29 = pi1 * t28
    t30 = mu_11_star + t14
    t31 = pi1 * t30
    t32 = alpha1 * t9
    t33 = pi1 * t0 + t29 - t31 * t32
    t34 = m1_2 * alpha1
    t35 = pi1 * t34
    t36 = t25 * t22
    t37 = t31 * t0
    t38 = t31 * t28
    t39 = pi1 - t18 - t20 - t27 * t24 + t33 * t30 - t35 - t35 - t36 + t37
    t40 = t39 + t38
    t41 = pi_2_star * t12
    t42 = t6 / (2 * pi_2_star * t12) - tau / t41
    t43 = m2_2 * alpha2
    t44 = pi_2 * t43
    t45 = t44 + t35
    t46 = mu_21_star + t14
    t47 = pi1 * t46
    t48 = t47 * t32 - t29
    t49 = mu_21_star - t14
    t50 = pi_2 * t49
    t51 = pi_2 * t21 + t23 - t50 * t26
    t52 = t50 * t22
    t53 = t47 * t0
    t54 = t47 * t28
    t55 = t45 + t48 * t30 + t51 * t24 + t18 + t20 - t52 - t53 - t54
    t56 = t12**2
    t57 = t6 * tau / t56
    t58 = alpha2 * (m2_2 - 1)
    t59 = 2 * mu_21_star
    t60 = delta - t59
    t61 = pi_2 * t60
    t62 = t24**2 - (t14 - mu_21_star) ** 2
    t63 = pi_2 * t62
    t64 = 2 * mu_11_star
    t65 = t59 - t64
    t66 = pi_2 * t65
    t67 = pi_2 * t58 + t61 * t21 - t63 * t26 - t66 * t22
    t68 = alpha2 * (m2_1 - m2_3)
    t69 = pi_2 * t68
    t70 = delta + t64
    t71 = pi1 * t70
    t72 = alpha1 * (m1_2 - 1)
    t73 = t46**2 - t30**2
    t74 = pi1 * t73
    t75 = t64 - t59
    t76 = pi1 * t75
    t77 = pi1 * t72 - t71 * t0 - t74 * t32 - t76 * t28
    t78 = alpha1 * (m1_1 - m1_3)
    t79 = pi1 * t78
    t80 = t61 * t43
    t81 = t63 * t22
    t82 = t66 * t17
    t83 = t74 * t0
    t84 = t76 * t34
    t85 = t67 * t24 - t69 - t71 + t77 * t30 + t79 + t80 - t81 - t82 + t83
    t86 = t71 * t34
    t87 = t74 * t28
    t88 = t76 * t19
    t89 = t85 + t84 + t86 + t87 + t88
    t90 = t16 * t40 + t42 * t55 - t57 * t89
    t91 = t25 * t21
    t92 = t45 - t27 * t49 - t33 * t46 + t18 + t20 + t91 - t38 + t36
    t93 = t50 * t21
    t94 = pi_2 - t18 - t20 - t48 * t46 + t51 * t49 - t44 - t44 + t93 + t54
    t95 = t94 + t52
    t96 = t63 * t21
    t97 = t66 * t43
    t98 = t61 - t79 + t67 * t49 - t77 * t46 + t69 + t96 + t97 - t86 - t87
    t99 = t98 - t88 - t80 + t81 + t82
    t100 = t16 * t92 + t42 * t95 - t57 * t99
    t101 = (t44 + t91) * t60 - t69 - t27 * t62 - (t18 + t36) * t65
    t102 = t101 - (pi1 - t35 + t37) * t70 + t33 * t73
    t103 = t102 + (t35 + t20 - t38) * t75 + t79 + t25 * t58 + t31 * t72
    t104 = t48 * t73 - t79 - (t35 - t53) * t70 + (t54 - t20) * t75
    t105 = t104 + (pi_2 - t44 + t93) * t60 + t51 * t62
    t106 = t105 + (t44 + t18 - t52) * t65 + t69 + t50 * t58 - t47 * t72
    t107 = 2 * pi_2 + 2 * pi1 + (t61 + t96 + t97) * t60
    t108 = t107 - (t83 - t71 + t84) * t70 + t67 * t62
    t109 = t108 + (t80 - t69 - t81 - t82) * t65 + t77 * t73
    t110 = t109 - (t79 + t86 + t87 + t88) * t75 + t63 * t58 - t66 * t68
    t111 = t110 + t74 * t72 - t76 * t78
    t112 = t16 * t103 + t42 * t106 - t57 * t111
    sigma_00 = t90 * t16 + t100 * t42 - t112 * t57
    t113 = t6 / t56
    sigma_01 = t100 / t41 - t90 / t15 + t112 * t113
    t114 = (t95 / t41 - t92 / t15 + t113 * t99) / t41
    t115 = t114 - (t55 / t41 - t40 / t15 + t113 * t89) / t15
    sigma_11 = t115 + (t106 / t41 - t103 / t15 + t113 * t111) * t113
    sigma_22 = 1 / pi_1_star + 1 / pi_2_star + t6**2 / t12
    return (intercept, slope, ((sigma_00, sigma_01, 0), (sigma_01, sigma_11, 0), (0, 0, sigma_22)))


def _coefficients_iid_fisher(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = m1_1 * alpha1
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t1 = alpha1 * pi1
    t2 = pi_2 * alpha2
    t3 = alpha1 + alpha2 - 1
    pi_1_star = t2 + pi1 * (1 - alpha1)
    pi_2_star = pi_2 * (1 - alpha2) + t1
    t4 = pi_1_star * pi_2_star
    t5 = shift * (pi_2 + pi1) / ((pi_2 + t1 - t2) * (pi1 + t2 - t1))
    t6 = t5 + pi_2 * delta * pi1 * t3 / t4
    t7 = shift**2
    t8 = alpha2 - 1
    t9 = alpha1 - 1
    t10 = pi_2 * alpha1 * pi1 * t8 / pi_2_star + t2 * pi1 * t9 / pi_1_star
    t11 = t7 / pi_1_star + t7 / pi_2_star + t10 * delta**2
    t12 = 1 - (t11 + 2 * (pi_2 * shift * pi1 * t3 / t4) * delta)
    t13 = t6 / t12
    alpha_1_star = t2 / pi_1_star
    t14 = delta / 2
    mu_11_star = alpha_1_star * delta - t14 + shift / pi_1_star
    alpha_2_star = t1 / pi_2_star
    mu_21_star = t14 - alpha_2_star * delta - shift / pi_2_star
    tau = mu_11_star / 2 + mu_21_star / 2
    intercept = t13 * tau
    slope = -t13
    t15 = pi_1_star * t12
    t16 = tau / t15 + t6 / (2 * pi_1_star * t12)
    t17 = alpha2 * (alpha2 * m2_1**2 - m2_2)
    t18 = pi_2 * t17
    t19 = alpha1 * (alpha1 * m1_1**2 - m1_2)
    t20 = pi1 * t19
    t21 = m2_1 * alpha2
    t22 = t21 * t8
    t23 = pi_2 * t22
    t24 = t14 - mu_11_star
    t25 = pi_2 * t24
    t26 = alpha2 * t8
    t27 = t23 + t25 * t26
    t28 = t0 * t9
    t29 = pi1 * t28
    t30 = mu_11_star + t14
    t31 = pi1 * t30
    t32 = alpha1 * t9
    t33 = pi1 * t0 + t29 - t31 * t32
    t34 = m1_2 * alpha1
    t35 = pi1 * t34
    t36 = t25 * t22
    t37 = t31 * t0
    t38 = t31 * t28
    t39 = pi1 - t18 - t20 - t27 * t24 + t33 * t30 - t35 - t35 - t36 + t37
    t40 = pi_2 * pi1
    t41 = alpha1 * t30 - mu_11_star - t14 - t0 - (t21 + alpha2 * t24)
    t42 = t40 * t41
    t43 = t39 + t38 + t42 * t41
    t44 = pi_2_star * t12
    t45 = t6 / (2 * pi_2_star * t12) - tau / t44
    t46 = m2_2 * alpha2
    t47 = pi_2 * t46
    t48 = t47 + t35
    t49 = mu_21_star + t14
    t50 = pi1 * t49
    t51 = t50 * t32 - t29
    t52 = mu_21_star - t14
    t53 = pi_2 * t52
    t54 = pi_2 * t21 + t23 - t53 * t26
    t55 = t53 * t22
    t56 = t50 * t0
    t57 = t50 * t28
    t58 = t14 - mu_21_star
    t59 = t0 - alpha1 * t49 - (t58 + alpha2 * t52 - t21)
    t60 = t40 * t59
    t61 = t48 + t51 * t30 + t54 * t24 + t18 + t20 - t55 - t56 - t57
    t62 = t61 + t60 * t41
    t63 = t12**2
    t64 = t6 * tau / t63
    t65 = alpha2 * (m2_2 - 1)
    t66 = 2 * mu_21_star
    t67 = delta - t66
    t68 = pi_2 * t67
    t69 = t58**2
    t70 = t24**2 - t69
    t71 = pi_2 * t70
    t72 = 2 * mu_11_star
    t73 = t66 - t72
    t74 = pi_2 * t73
    t75 = pi_2 * t65 + t68 * t21 - t71 * t26 - t74 * t22
    t76 = alpha2 * (m2_1 - m2_3)
    t77 = pi_2 * t76
    t78 = delta + t72
    t79 = pi1 * t78
    t80 = alpha1 * (m1_2 - 1)
    t81 = t30**2
    t82 = t49**2 - t81
    t83 = pi1 * t82
    t84 = t72 - t66
    t85 = pi1 * t84
    t86 = pi1 * t80 - t79 * t0 - t83 * t32 - t85 * t28
    t87 = alpha1 * (m1_1 - m1_3)
    t88 = pi1 * t87
    t89 = t68 * t46
    t90 = t71 * t22
    t91 = t74 * t17
    t92 = t83 * t0
    t93 = t85 * t34
    t94 = t75 * t24 - t77 - t79 + t86 * t30 + t88 + t89 - t90 - t91 + t92
    t95 = t79 * t34
    t96 = t83 * t28
    t97 = t85 * t19
    t98 = t69 + alpha2 * t70 + t21 * t73 + 1
    t99 = t81 + alpha1 * t82 + t0 * t84 + 1 - t98
    t100 = t40 * t99
    t101 = t94 + t93 + t95 + t96 + t97 + t100 * t41
    t102 = t16 * t43 + t45 * t62 - t64 * t101
    t103 = t25 * t21
    t104 = t48 - t27 * t52 - t33 * t49 + t18 + t20 + t103 - t38 + t36
    t105 = t104 + t42 * t59
    t106 = t53 * t21
    t107 = pi_2 - t18 - t20 - t51 * t49 + t54 * t52 - t47 - t47 + t106 + t57
    t108 = t107 + t55 + t60 * t59
    t109 = t71 * t21
    t110 = t74 * t46
    t111 = t68 - t88 + t75 * t52 - t86 * t49 + t77 + t109 + t110 - t95 - t96
    t112 = t111 - t97 - t89 + t90 + t91 + t100 * t59
    t113 = t16 * t105 + t45 * t108 - t64 * t112
    t114 = (t47 + t103) * t67 - t77 - t27 * t70 - (t18 + t36) * t73
    t115 = t114 - (pi1 - t35 + t37) * t78 + t33 * t82
    t116 = t115 + (t35 + t20 - t38) * t84 + t88 + t25 * t65 + t31 * t80
    t117 = t116 + t42 * t99
    t118 = t51 * t82 - t88 - (t35 - t56) * t78 + (t57 - t20) * t84
    t119 = t118 + (pi_2 - t47 + t106) * t67 + t54 * t70
    t120 = t119 + (t47 + t18 - t55) * t73 + t77 + t53 * t65 - t50 * t80
    t121 = t120 + t60 * t99
    t122 = 2 * pi_2 + 2 * pi1 + (t68 + t109 + t110) * t67
    t123 = t122 - (t92 - t79 + t93) * t78 + t75 * t70
    t124 = t123 + (t89 - t77 - t90 - t91) * t73 + t86 * t82
    t125 = t124 - (t88 + t95 + t96 + t97) * t84 + t71 * t65 - t74 * t76
    t126 = t125 + t83 * t80 - t85 * t87 + t100 * t99
    t127 = t16 * t117 + t45 * t121 - t64 * t126
    sigma_00 = t102 * t16 + t113 * t45 - t127 * t64
    t128 = t6 / t63
    sigma_01 = t113 / t44 - t102 / t15 + t127 * t128
    t129 = (t108 / t44 - t105 / t15 + t128 * t112) / t44
    t130 = t129 - (t62 / t44 - t43 / t15 + t128 * t101) / t15
    sigma_11 = t130 + (t121 / t44 - t117 / t15 + t128 * t126) * t128
    sigma_22 = 1 / pi_1_star + 1 / pi_2_star + t6**2 / t12
    return (intercept, slope, ((sigma_00, sigma_01, 0), (sigma_01, sigma_11, 0), (0, 0, sigma_22)))


def jacobians(
    pi1: Block,
    delta: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
) -> tuple[Block, Block, Block, Block, Block, Block]:
    """Gives rates_by_theta, beta_by_star, star_by_theta, star_by_rates, xi_by_mass1,
    xi_by_mass2."""
    t0 = m1_1 * alpha1
    pi_2 = 1 - pi1
    t1 = pi_2 * alpha2
    pi_1_star = t1 + pi1 * (1 - alpha1)
    alpha_1_star = t1 / pi_1_star
    t2 = delta / 2
    shift = pi_2 * m2_1 * alpha2 - t0 * pi1
    t3 = shift / pi_1_star
    mu_11_star = alpha_1_star * delta - t2 + t3
    t4 = shift**2
    t5 = alpha1 * pi1
    pi_2_star = pi_2 * (1 - alpha2) + t5
    t6 = t4 / pi_1_star + t4 / pi_2_star
    t7 = pi_2 * alpha1 * pi1 * (alpha2 - 1) / pi_2_star
    t8 = t7 + t1 * pi1 * (alpha1 - 1) / pi_1_star
    t9 = delta**2
    t10 = pi_1_star * pi_2_star
    t11 = pi_2 * shift * pi1 * (alpha1 + alpha2 - 1) / t10
    t12 = 1 - (t6 + t8 * t9 + 2 * t11 * delta)
    alpha_2_star = t5 / pi_2_star
    t13 = shift / pi_2_star
    mu_21_star = t2 - alpha_2_star * delta - t13
    t14 = 1 / t12
    t15 = mu_21_star - mu_11_star
    t16 = 1 - alpha_1_star
    t17 = 1 - alpha_2_star
    t18 = -t13
    t19 = t11 + t8 * delta
    t20 = t12**2
    t21 = 2 * t19 / t20
    t22 = 1 - t6 - t11 * delta
    t23 = t19 / t12
    t24 = alpha_1_star * pi_1_star * delta
    t25 = pi_1_star**2
    t26 = alpha_2_star * pi_2_star * delta
    t27 = pi_2_star**2
    t28 = 1 / t27
    t29 = 1 / t25
    t30 = alpha_2_star**2
    t31 = alpha_1_star**2
    t32 = 2 * shift * delta
    t33 = alpha_2_star / pi_2_star
    t34 = 1 / pi_2_star
    t35 = alpha_1_star / pi_1_star
    t36 = t4 * (t28 - t29) + t9 * (t30 - t31 - 2 * alpha_2_star + 1)
    xi_by_mass1 = t36 + t32 * (t33 - t34 - t35)
    t37 = 1 / pi_1_star
    t38 = t4 * (t29 - t28) + t9 * (t31 - t30 - 2 * alpha_1_star + 1)
    xi_by_mass2 = t38 + t32 * (t35 - t37 - t33)
    t39 = shift * (t37 + t34)
    t40 = delta * (t16 - alpha_2_star)
    t41 = alpha1 * (m1_2 - 1)
    t42 = alpha2 * (m2_2 - 1)
    t43 = -alpha1 * (m1_1 - m1_3)
    t44 = -alpha2 * (m2_1 - m2_3)
    t45 = -mu_21_star / t12
    t46 = (mu_11_star + mu_21_star) * (mu_11_star - mu_21_star) / 2
    t47 = pi1 * (shift + t24) / t25
    t48 = -pi_2 * (shift - pi_1_star * delta + t24) / t25
    t49 = pi1 * (shift - pi_2_star * delta + t26) / t27
    t50 = -pi_2 * (shift + t26) / t27
    t51 = -pi_2 / pi_2_star
    t52 = -xi_by_mass1 * pi1 / t20
    t53 = -xi_by_mass2 * pi_2 / t20
    t54 = -2 * pi1 * (t39 - t40) / t20
    t55 = -2 * pi_2 * (t40 - t39) / t20
    return (
        (
            (0, t0, 0, 0, 0, t41, 0),
            (0, 0, 0, m2_1 * alpha2, 0, t42, 0),
            (0, m1_2 * alpha1, 0, 0, 0, t43, 0),
            (0, 0, 0, m2_2 * alpha2, 0, t44, 0),
        ),
        (
            (1, mu_11_star / t12, 0, t45, 0, t46, 0),
            (0, -t14, 0, t14, 0, t15, 0),
            (0, 0, -1, 0, 1, 0, t15),
        ),
        (
            (0, 0, 0, 0, 0, 0, 0),
            (0, t16, 0, alpha_1_star, 0, t3, 0),
            (0, 0, t16, 0, alpha_1_star, 0, t3),
            (0, alpha_2_star, 0, t17, 0, t18, 0),
            (0, 0, alpha_2_star, 0, t17, 0, t18),
            (0, -t21, 0, t21, 0, -2 * t22 / t20, 0),
            (0, 0, -t23, 0, t23, 0, -t22 / t12),
        ),
        (
            (pi1 / t10, -pi_2 / t10, 0, 0),
            (t47, t48, -pi1 / pi_1_star, pi_2 / pi_1_star),
            (0, 0, 0, 0),
            (t49, t50, pi1 / pi_2_star, t51),
            (0, 0, 0, 0),
            (t52, t53, t54, t55),
            (0, 0, 0, 0),
        ),
        xi_by_mass1,
        xi_by_mass2,
    )


def share(pi1: Block, alpha1: Block, alpha2: Block) -> tuple[Block]:
    """Gives pi1_star."""
    pi_2 = 1 - pi1
    pi1_star = pi_2 * alpha2 + pi1 * (1 - alpha1)
    return (pi1_star,)


def general_means(
    pi1: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    sigma: Block,
    mu1_j: Block,
    mu2_j: Block,
    cov_1j: Block,
) -> tuple[Block, Block]:
    """Gives mu1_star, mu2_star."""
    pi_2 = 1 - pi1
    t0 = pi_2 * alpha2
    pi_1_star = t0 + pi1 * (1 - alpha1)
    alpha_1_star = t0 / pi_1_star
    delta_2 = mu2_j - mu1_j
    gamma_2 = cov_1j / sigma**2
    shift = pi_2 * m2_1 * alpha2 - m1_1 * alpha1 * pi1
    t1 = gamma_2 * shift * sigma
    mu1_star = mu1_j + alpha_1_star * delta_2 + t1 / pi_1_star
    t2 = alpha1 * pi1
    pi_2_star = pi_2 * (1 - alpha2) + t2
    alpha_2_star = t2 / pi_2_star
    mu2_star = mu2_j - alpha_2_star * delta_2 - t1 / pi_2_star
    return (mu1_star, mu2_star)


def general_covariances(
    pi1: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    sigma: Block,
    mu1_j: Block,
    mu2_j: Block,
    cov_1j: Block,
    mu1_k: Block,
    mu2_k: Block,
    cov_1k: Block,
    cov_jk: Block,
    *,
    dimension: str,
) -> tuple[Block, Block, Block]:
    """Gives cov1_star, cov2_star, cov_star."""
    if dimension == "3":
        return _general_covariances_3(
            pi1,
            alpha1,
            alpha2,
            m1_1,
            m2_1,
            m1_2,
            m2_2,
            m1_3,
            m2_3,
            sigma,
            mu1_j,
            mu2_j,
            cov_1j,
            mu1_k,
            mu2_k,
            cov_1k,
            cov_jk,
        )
    raise ValueError(f"no such case: {(dimension,)}")


def _general_covariances_3(
    pi1: Block,
    alpha1: Block,
    alpha2: Block,
    m1_1: Block,
    m2_1: Block,
    m1_2: Block,
    m2_2: Block,
    m1_3: Block,
    m2_3: Block,
    sigma: Block,
    mu1_j: Block,
    mu2_j: Block,
    cov_1j: Block,
    mu1_k: Block,
    mu2_k: Block,
    cov_1k: Block,
    cov_jk: Block,
) -> tuple[Block, Block, Block]:
    pi_2 = 1 - pi1
    t0 = pi_2 * alpha2
    pi_1_star = t0 + pi1 * (1 - alpha1)
    alpha_1_star = t0 / pi_1_star
    delta_2 = mu2_j - mu1_j
    delta_3 = mu2_k - mu1_k
    t1 = pi_2 * m2_1 * alpha2
    t2 = m1_1 * alpha1 * pi1
    shift = t1 - t2
    psi_1 = t1 - alpha_1_star * shift
    t3 = sigma**2
    gamma_3 = cov_1k / t3
    gamma_2 = cov_1j / t3
    t4 = delta_2 * gamma_3 + gamma_2 * delta_3
    t5 = alpha_1_star * (1 - alpha_1_star) * delta_2 * delta_3
    t6 = m2_2 * pi_2 * alpha2
    t7 = shift**2
    t8 = t7 / pi_1_star
    t9 = m1_2 * alpha1 * pi1
    chi_1 = t6 - t8 - t9
    t10 = t3 * (chi_1 + pi1) * gamma_2 * gamma_3 / pi_1_star
    t11 = cov_jk - t3 * gamma_2 * gamma_3
    cov1_star = t5 + psi_1 * sigma * t4 / pi_1_star + t10 + t11
    t12 = alpha1 * pi1
    pi_2_star = pi_2 * (1 - alpha2) + t12
    alpha_2_star = t12 / pi_2_star
    t13 = alpha_2_star * (1 - alpha_2_star) * delta_2 * delta_3
    t14 = t7 / pi_2_star
    chi_2 = t9 - t14 - t6
    t15 = t13 - (alpha_2_star * shift + t2) * sigma * t4 / pi_2_star
    cov2_star = t15 + t3 * (chi_2 + pi_2) * gamma_2 * gamma_3 / pi_2_star + t11
    t16 = pi_2 * shift * pi1 * (alpha1 + alpha2 - 1) / (pi_1_star * pi_2_star)
    t17 = t16 * (sigma * delta_2 * gamma_3 + sigma * gamma_2 * delta_3)
    t18 = pi_2 * alpha1 * pi1 * (alpha2 - 1) / pi_2_star
    t19 = (t18 + t0 * pi1 * (alpha1 - 1) / pi_1_star) * delta_2 * delta_3
    cov_star = cov_jk - t17 - t19 - (t8 + t14) * t3 * gamma_2 * gamma_3
    return (cov1_star, cov2_star, cov_star)
