"""Generated from the derivation krishnan: do not edit.

To write it again: python -m ungarble.export.kernels krishnan
"""

import numpy as np
from scipy import special

from ungarble.runtime.arguments import Block
from ungarble.runtime.quadrature import compute_exp_on_nodes, integrate_trapezoid

SOURCES = {
    "algebra.py": "fea42d894ee1ff6f",
    "appendix.py": "ee34397a73830e78",
    "asymptotic_error.py": "4b041b152a847ba9",
    "efficiency.py": "a438ec2c3c3a583a",
    "integrals.py": "b5ba9026460f6f26",
    "kernels.py": "761ba50c36417318",
    "likelihoods.py": "ee6bd530212702ff",
    "limits.py": "0102b4c97ccdb02f",
    "model.py": "045cb4728ff0b638",
    "partly_labelled.py": "9b0f7aa5253a5043",
    "stable.py": "c466b94e8aab0472",
}


def moments(pi1: Block, delta: Block) -> tuple[Block, Block, Block]:
    """Gives A0, A1, A2."""
    t0 = delta**2
    t1 = 0.5 * np.sqrt(2) * (np.exp(-0.125 * t0) * (1 / np.sqrt(np.pi)))
    t2 = 0.5 * delta
    t3 = t2 + 9
    pi_0 = 1 - pi1
    log_prior_odds = np.log(pi1 / pi_0)
    t4 = log_prior_odds / delta
    t5 = np.maximum(0, t2 + t4)
    t6 = -t2
    t7 = np.minimum(t3, 81 / (np.sqrt(t5**2 + 81) + t5) + np.maximum(t6, t4))
    t8 = np.maximum(0, t2 - t4)
    t9 = np.minimum(t3, 81 / (np.sqrt(t8**2 + 81) + t8) + np.maximum(t6, -t4))

    def integrands(x: Block, pi1: Block, t2: Block, pi_0: Block) -> Block:
        t10 = x**2
        t11 = np.exp(-0.5 * t10)
        t12 = compute_exp_on_nodes(t2, x)
        t13 = 1 / (pi1 * t12 + pi_0 / t12)
        return (t11, t13, x * t11, t13, t10 * t11, t13)

    t14 = integrate_trapezoid(integrands, (-t7, t9, 1 / np.sqrt(t2 + 3 * t0 + 2)), pi1, t2, pi_0)
    A0 = t1 * t14[0]
    A1 = t1 * t14[1]
    A2 = t1 * t14[2]
    return (A0, A1, A2)


def supervised(pi1: Block, delta: Block) -> tuple[Block]:
    """Gives H."""
    pi_0 = 1 - pi1
    t0 = delta**2
    t1 = pi_0 * pi1 * t0**2 + 6 * pi_0 * pi1 * t0 + 2
    H_00 = 2 * (2 * pi_0 * pi1 * t0 + 1) / t1
    H_01 = -delta * (pi1 - pi_0) / t1
    H_11 = (t0 + 4) / (2 * t1)
    return (((H_00, H_01), (H_01, H_11)),)


def noisy_moments(
    pi1: Block, delta: Block, alpha: Block
) -> tuple[Block, Block, Block, Block, Block, Block, Block]:
    """Gives F0, F1, F2, B0, B1, unexplained, J."""
    t0 = delta**2
    t1 = 0.5 * np.sqrt(2) * (np.exp(-0.125 * t0) * (1 / np.sqrt(np.pi)))
    t2 = 0.5 * delta
    t3 = t2 + 9
    pi_0 = 1 - pi1
    t4 = pi_0 * alpha
    t5 = 1 - alpha
    t6 = pi1 * t5
    t7 = np.log(t4) - np.log(t6)
    t8 = pi1 * alpha
    t9 = pi_0 * t5
    t10 = np.log(t8) - np.log(t9)
    t11 = np.maximum(t7, t10) / delta
    t12 = np.maximum(0, t2 + t11)
    t13 = -t2
    t14 = np.minimum(t3, 81 / (np.sqrt(t12**2 + 81) + t12) + np.maximum(t13, t11))
    t15 = np.minimum(t7, t10) / delta
    t16 = np.maximum(0, t2 - t15)
    t17 = np.minimum(t3, 81 / (np.sqrt(t16**2 + 81) + t16) + np.maximum(t13, -t15))
    t18 = 1 / np.sqrt(t2 + 3 * t0 + 2)

    def integrands(
        x: Block, t4: Block, t2: Block, t6: Block, t9: Block, t8: Block, alpha: Block, delta: Block
    ) -> Block:
        t19 = x**2
        t20 = np.exp(-0.5 * t19)
        t21 = compute_exp_on_nodes(t2, x)
        t22 = 1 / (t4 * t21 + t6 / t21) + 1 / (t9 / t21 + t8 * t21)
        t23 = x * t20
        t24 = compute_exp_on_nodes(delta, x)
        t25 = (alpha + alpha * t24 - 1) * t21 / ((t9 + t8 * t24) * (t6 + t4 * t24))
        t26 = t19 * t20
        return (t20, t22, t23, t25, t26, t22, t20, t25, t23, t22)

    t27 = integrate_trapezoid(integrands, (-t14, t17, t18), t4, t2, t6, t9, t8, alpha, delta)
    F0 = t1 * t27[0]
    t28 = t1 * (pi_0 - pi1)
    F1 = t28 * t27[1]
    F2 = t1 * t27[2]
    B0 = t28 * t27[3]
    B1 = t1 * t27[4]
    unexplained = 1 - F0 * pi_0 * pi1
    J = unexplained / (alpha * t5)
    return (F0, F1, F2, B0, B1, unexplained, J)


def rate_information(pi1: Block, delta: Block, alpha: Block) -> tuple[Block]:
    """Gives J."""
    t0 = 1.5 * delta + 10
    t1 = delta**2
    pi_0 = 1 - pi1
    t2 = pi1**2
    t3 = pi1 - 1
    t4 = t1**2
    t5 = 0.5 * np.sqrt(2)
    t6 = 1 / np.sqrt(delta + 4 * t1 + 4)
    t7 = np.sqrt(np.pi)
    t8 = pi1 * 2 - 1
    t9 = 0.5 * delta
    t10 = pi_0 - pi1
    t11 = t1 * delta
    t12 = t4 * delta
    t13 = pi_0 + pi1
    t14 = t5 * pi_0
    t15 = 1 - alpha
    t16 = pi1 * t3
    t17 = t5 * pi1
    t18 = t2 * t3
    t19 = t3**2

    def integrands(
        x: Block,
        t1: Block,
        t10: Block,
        t18: Block,
        t4: Block,
        delta: Block,
        t11: Block,
        t2: Block,
        t19: Block,
        t16: Block,
        t8: Block,
        t12: Block,
        pi1: Block,
        t14: Block,
        t9: Block,
        t7: Block,
        t17: Block,
        alpha: Block,
        pi_0: Block,
        t15: Block,
        t13: Block,
    ) -> Block:
        t20 = x**2
        t21 = t20 * t1
        t22 = t20**2
        t23 = t18 * (t22 * t4)
        t24 = x * delta
        t25 = t24 * (t24 * 4.110317623312165e-19 + 8.22063524662433e-18)
        t26 = t24 * (t24 * (t25 + 1.5619206968586225e-16) + 2.8114572543455206e-15)
        t27 = t24 * (t24 * (t26 + 4.779477332387385e-14) + 7.647163731819816e-13)
        t28 = t24 * (t24 * (t27 + 1.1470745597729725e-11) + 1.6059043836821613e-10)
        t29 = t24 * (t24 * (t28 + 1 / 479001600) + 1 / 39916800) + 1 / 3628800
        t30 = t24 * (t24 * (t24 * (t24 * t29 + 1 / 362880) + 1 / 40320) + 1 / 5040)
        t31 = t24 * (t24 * (t24 * (t30 + 1 / 720) + 1 / 120) + 1 / 24) + 1 / 6
        t32 = t20 * x * t11
        t33 = t23 * t31 - t32 * t2 * t19 - t16 * t32 * t31 - t23 * 0.25 * t8
        t34 = 2 * (t33 - t18 * t31 * 0.5 * (t22 * x) * t12 * t8)
        t35 = t10 - t34 / (pi1 * np.expm1(t24) + 1) + t24 * t16 * 2
        t36 = t14 * np.exp(-0.5 * (x + t9) ** 2) / t7
        t37 = t36 + t17 * np.exp(-0.5 * (x - t9) ** 2) / t7
        t38 = compute_exp_on_nodes(delta, x)
        t39 = 1 / (pi_0 / t38 / pi1 + 1)
        t40 = pi1 * t38 / pi_0 + 1
        t41 = (alpha * t39 + t15 / t40) * (alpha / t40 + t15 * t39)
        t42 = (t35 - t16 * t21 * t8) ** 2 * t37 / t41
        return (1, np.where(t21 < 1, t42, (t13 - 2 * t39) ** 2 * t37 / t41))

    t43 = integrate_trapezoid(
        integrands,
        (-t0, t0, t6),
        t1,
        t10,
        t18,
        t4,
        delta,
        t11,
        t2,
        t19,
        t16,
        t8,
        t12,
        pi1,
        t14,
        t9,
        t7,
        t17,
        alpha,
        pi_0,
        t15,
        t13,
    )
    J = t43[0]
    return (J,)


def lost(
    pi1: Block, alpha: Block, F0: Block, F1: Block, F2: Block, B0: Block, B1: Block, J: Block
) -> tuple[Block, Block, Block, Block]:
    """Gives D00, D01, D11, D22."""
    t0 = alpha**2
    D22 = F0 * alpha - F0 * t0
    pi_0 = 1 - pi1
    t1 = pi_0 * pi1
    t2 = B0**2
    t3 = J * (1 - alpha)
    t4 = pi_0 * alpha * pi1
    D00 = D22 + t1 * t2 / t3 - t4 * t2 / t3
    t5 = B0 * B1 * pi_0
    D01 = F1 * alpha - F1 * t0 + t5 * pi1 / t3 - t5 * alpha * pi1 / t3
    t6 = B1**2
    D11 = F2 * alpha - F2 * t0 + t1 * t6 / t3 - t4 * t6 / t3
    return (D00, D01, D11, D22)


def kept_directly(
    pi1: Block, delta: Block, D00: Block, D01: Block, D11: Block, D22: Block
) -> tuple[Block, Block, Block, Block, Block]:
    """Gives K00, K01, K11, K22, share."""
    pi_0 = 1 - pi1
    t0 = delta**2
    t1 = pi_0 * pi1
    t2 = t1 * t0**2 + 6 * pi_0 * pi1 * t0 + 2
    H_00 = 2 * (2 * pi_0 * pi1 * t0 + 1) / t2
    K00 = H_00 - D00
    t3 = delta * (pi1 - pi_0) / t2
    K01 = -(t3 + D01)
    H_11 = (t0 + 4) / (2 * t2)
    K11 = H_11 - D11
    H_22 = 1 / (t1 * t0 + 1)
    K22 = H_22 - D22
    t4 = t3**2
    t5 = H_00 * H_11
    t6 = D00 * D11 - D01**2 - t4 + t5 - D00 * H_11 - D11 * H_00
    share = np.minimum(1 - D22 / H_22, (t6 - 2 * D01 * t3) / (t5 - t4))
    return (K00, K01, K11, K22, share)


def kept_by_scores(
    pi1: Block, delta: Block, alpha: Block, B0: Block, B1: Block, J: Block, shear: Block
) -> tuple[Block, Block, Block, Block]:
    """Gives K00, K01, K11, K22."""
    t0 = 1 / pi1
    pi_0 = 1 - pi1
    t1 = 1 / pi_0
    t2 = t0 * t1
    t3 = 1.5 * delta + 10
    t4 = delta**2
    t5 = pi1 * pi_0
    t6 = t4**2
    t7 = t4 * t5
    t8 = 1 / (t5 * t6 + t7 * 6 + 2)
    t9 = pi1 - pi_0
    t10 = t8 * t9
    t11 = t4 * delta
    t12 = t5 * (t11 * t8)
    t13 = pi1**2
    t14 = t13 * t6
    t15 = pi_0**2
    t16 = pi1 - 1
    t17 = t16 * (pi1 * 2 - 1)
    t18 = t4 * 0.5
    t19 = 1 - 2 * alpha
    t20 = 1 / J
    t21 = np.sqrt(2)
    t22 = t7 + 1
    t23 = 1 / np.sqrt(delta + 4 * t4 + 4)
    t24 = t5 * t10 * (t6 * 0.25)
    t25 = t12 * 0.125 * (t4 + 4)
    t26 = t5 * 12 + t7 * 2 - 1
    t27 = t5 * t18 * t9 / t22
    t28 = t17 * t14 * 0.25
    t29 = t17 * (t4 * pi1)
    t30 = 0.5 * pi_0 * t21
    t31 = t5 * 6 + t7 - 1
    t32 = t5 * (B1 * t20)
    t33 = pi1 * 0.5 * t21
    t34 = t10 * (t4 + 6)
    t35 = np.sqrt(np.pi)
    t36 = 0.5 * delta
    t37 = t6 * delta
    t38 = pi_0 - pi1
    t39 = pi_0 + pi1
    t40 = t13 * t16
    t41 = pi1 * t16
    t42 = 1 - alpha
    t43 = t13 * t15
    t44 = t16**2
    t45 = t20 * B0
    t46 = t19**2

    def integrands(
        x: Block,
        t4: Block,
        t24: Block,
        t12: Block,
        t31: Block,
        t34: Block,
        t14: Block,
        t15: Block,
        t40: Block,
        t6: Block,
        delta: Block,
        t11: Block,
        t13: Block,
        t44: Block,
        t41: Block,
        t28: Block,
        t17: Block,
        t37: Block,
        pi1: Block,
        shear: Block,
        t26: Block,
        t25: Block,
        t5: Block,
        t18: Block,
        t29: Block,
        alpha: Block,
        pi_0: Block,
        t0: Block,
        t42: Block,
        t1: Block,
        t19: Block,
        t32: Block,
        t38: Block,
        t20: Block,
        B0: Block,
        t30: Block,
        t36: Block,
        t35: Block,
        t33: Block,
        t39: Block,
        t45: Block,
        t43: Block,
        t22: Block,
        t27: Block,
        t46: Block,
    ) -> Block:
        t47 = x**2
        t48 = t47 * t4 < 1
        t49 = t47 * 0.5
        t50 = t24 + t12 * x * t31 - t34 * t49 * t14 * t15
        t51 = t47**2
        t52 = x * delta
        t53 = t52 * (t52 * 4.110317623312165e-19 + 8.22063524662433e-18)
        t54 = t52 * (t52 * (t53 + 1.5619206968586225e-16) + 2.8114572543455206e-15)
        t55 = t52 * (t52 * (t54 + 4.779477332387385e-14) + 7.647163731819816e-13)
        t56 = t52 * (t52 * (t55 + 1.1470745597729725e-11) + 1.6059043836821613e-10)
        t57 = t52 * (t52 * (t56 + 1 / 479001600) + 1 / 39916800) + 1 / 3628800
        t58 = t52 * (t52 * (t52 * (t52 * t57 + 1 / 362880) + 1 / 40320) + 1 / 5040)
        t59 = t52 * (t52 * (t52 * (t58 + 1 / 720) + 1 / 120) + 1 / 24) + 1 / 6
        t60 = t47 * x * t11
        t61 = t40 * (t51 * t6) * t59 - t60 * t13 * t44 - t41 * t60 * t59
        t62 = t61 - t28 * t51 - t17 * (t13 * t59) * 0.5 * (t51 * x) * t37
        t63 = pi1 * np.expm1(t52) + 1
        t64 = t62 / t63
        t65 = t12 * t49 * t26 - t25 + x * t5 * t34 * t18
        t66 = t29 * t49
        t67 = t64 + t66
        t68 = t65 + x * t67
        t69 = t50 + t64 - shear * t68
        t70 = compute_exp_on_nodes(delta, x)
        t71 = 1 / (pi_0 / t70 * t0 + 1)
        t72 = 1 / (pi1 * t70 * t1 + 1)
        t73 = 1 / (alpha * t71 + t42 * t72) * (1 / (alpha * t72 + t42 * t71))
        t74 = t72 * (t19 * t71)
        t75 = t74 * x
        t76 = t52 * t41
        t77 = t38 - 2 * t62 / t63 + t76 * 2 - t29 * t47
        t78 = t75 + t32 * t77
        t79 = t74 - shear * t78 + t5 * (t77 * t20) * B0
        t80 = t30 * np.exp(-0.5 * (x + t36) ** 2) / t35
        t81 = t80 + t33 * np.exp(-0.5 * (x - t36) ** 2) / t35
        t82 = t71 - pi1 + t76
        t83 = t65 + x * t82
        t84 = t82 + t50 - shear * t83 - t66
        t85 = t39 - 2 * t71
        t86 = t75 + t32 * t85
        t87 = t74 - shear * t86 + t5 * t85 * t45
        t88 = (t69**2 + t73 * t79**2) * t81
        t89 = (t68 * t69 + t73 * t78 * t79) * t81
        t90 = (t68**2 + t73 * t78**2) * t81
        t91 = x * t11 * t43 / t22 + t27
        t92 = t73 * t46 * t71**2 * t72**2
        t93 = ((t67 + t91) ** 2 + t92) * t81
        t94 = np.where(t48, t89, (t83 * t84 + t73 * t86 * t87) * t81)
        t95 = np.where(t48, t88, (t84**2 + t73 * t87**2) * t81)
        t96 = np.where(t48, t90, (t83**2 + t73 * t86**2) * t81)
        t97 = np.where(t48, t93, ((t82 + t91) ** 2 + t92) * t81)
        return (1, t95, 1, t94, 1, t96, 1, t97)

    t98 = integrate_trapezoid(
        integrands,
        (-t3, t3, t23),
        t4,
        t24,
        t12,
        t31,
        t34,
        t14,
        t15,
        t40,
        t6,
        delta,
        t11,
        t13,
        t44,
        t41,
        t28,
        t17,
        t37,
        pi1,
        shear,
        t26,
        t25,
        t5,
        t18,
        t29,
        alpha,
        pi_0,
        t0,
        t42,
        t1,
        t19,
        t32,
        t38,
        t20,
        B0,
        t30,
        t36,
        t35,
        t33,
        t39,
        t45,
        t43,
        t22,
        t27,
        t46,
    )
    K00 = t2 * t98[0]
    K01 = t2 * t98[1]
    K11 = t2 * t98[2]
    K22 = t2 * t98[3]
    return (K00, K01, K11, K22)


def excess(
    pi1: Block,
    delta: Block,
    D00: Block,
    D01: Block,
    D11: Block,
    D22: Block,
    K00: Block,
    K01: Block,
    K11: Block,
    K22: Block,
    shear: Block,
    per_dimension: Block,
) -> tuple[Block]:
    """Gives excess."""
    t0 = delta**2
    pi_0 = 1 - pi1
    log_prior_odds = np.log(pi1 / pi_0)
    t1 = pi1 - pi_0
    t2 = (t0 + 4) / 4 - log_prior_odds * t1 / 2
    t3 = delta * t1 / 2 - log_prior_odds * (2 * pi_0 * pi1 * t0 + 1) / delta
    t4 = D01 * t2 + D11 * t3
    t5 = D00 * t2 + D01 * t3
    t6 = (t5 - shear * t4 - K01 * t4 / K11) ** 2 / (K00 - K01**2 / K11)
    t7 = D22 * (1 - per_dimension) / (K22 / (pi_0 * pi1 * t0 + 1))
    excess = per_dimension * (t4**2 / K11 + t6 + t2 * t5 + t4 * t3) + t7
    return (excess,)


def partly_labelled_excess(
    pi1: Block, delta: Block, A0: Block, A1: Block, A2: Block, gamma: Block, per_dimension: Block
) -> tuple[Block]:
    """Gives excess."""
    t0 = A1 * gamma
    t1 = delta**2
    t2 = t1 + 4
    pi_0 = 1 - pi1
    log_prior_odds = np.log(pi1 / pi_0)
    t3 = pi1 - pi_0
    t4 = t2 / 4 - log_prior_odds * t3 / 2
    t5 = A2 * gamma
    t6 = delta * t3
    t7 = 2 * pi_0 * pi1 * t1 + 1
    t8 = t6 / 2 - log_prior_odds * t7 / delta
    t9 = t0 * t4 + t5 * t8
    t10 = pi_0 * pi1
    t11 = t10 * t1**2 + 6 * pi_0 * pi1 * t1 + 2
    H_11 = t2 / (2 * t11)
    t12 = H_11 - t5
    t13 = A0 * gamma
    t14 = t13 * t4 + t0 * t8
    t15 = t6 / t11 + t0
    H_00 = 2 * t7 / t11
    t16 = (t14 + t15 * t9 / t12) ** 2 / (H_00 - t13 - t15**2 / t12)
    t17 = t10 * t1 + 1
    H_22 = 1 / t17
    t18 = per_dimension * (t9**2 / t12 + t16 + t4 * t14 + t8 * t9)
    excess = t18 + t13 * (1 - per_dimension) / ((H_22 - t13) / t17)
    return (excess,)


def efficiency(pi1: Block, delta: Block, excess: Block, per_dimension: Block) -> tuple[Block]:
    """Gives efficiency."""
    t0 = delta**2
    pi_0 = 1 - pi1
    log_prior_odds = np.log(pi1 / pi_0)
    t1 = log_prior_odds**2 * (2 * pi_0 * pi1 * t0 + 1) / t0
    supervised_loss = (t0 + 4) / 4 - log_prior_odds * (pi1 - pi_0) + t1
    t2 = supervised_loss * per_dimension
    H_22 = 1 / (pi_0 * pi1 * t0 + 1)
    t3 = (1 - per_dimension) / H_22
    efficiency = (t2 + t3) / (excess + t2 + t3)
    return (efficiency,)


def bayes_error(pi1: Block, delta: Block) -> tuple[Block]:
    """Gives error."""
    pi_0 = 1 - pi1
    log_prior_odds = np.log(pi1 / pi_0)
    t0 = log_prior_odds / delta
    t1 = delta / 2
    error = pi_0 * special.ndtr(t0 - t1) + pi1 * special.ndtr(-(t1 + t0))
    return (error,)


def supervised_error(pi1: Block, delta: Block, p: Block) -> tuple[Block]:
    """Gives AER."""
    pi_0 = 1 - pi1
    log_prior_odds = np.log(pi1 / pi_0)
    t0 = delta / 2 + log_prior_odds / delta
    t1 = pi1 * np.sqrt(2) * np.exp(-(t0**2) / 2)
    kappa = t1 / (4 * np.sqrt(np.pi) * delta)
    t2 = delta**2
    t3 = log_prior_odds**2 * (2 * pi_0 * pi1 * t2 + 1) / t2
    supervised_loss = (t2 + 4) / 4 - log_prior_odds * (pi1 - pi_0) + t3
    t4 = pi_0 * pi1
    H_22 = 1 / (t4 * t2 + 1)
    AER = kappa * (supervised_loss + (p - 1) / H_22) / t4
    return (AER,)
