"""The density of a turn, and the ways to compute it.

The prey perceives the bearing φ and the deviation λ with noise, as φ′ and λ′. Its strategy f makes these an
intended turn, its body g limits that turn, and motor noise gives the turn θ that is seen:

    p(θ | φ, λ) = ∬ VM(φ′ − φ; σφ) · VM(λ′ − λ; σλ) · VM(θ − g(f(φ′, λ′)); σθ) dφ′ dλ′

Both integrals run round the circle, and VM(x; σ) = exp(cos x / σ²) / (2π I₀(1/σ²)) is the von Mises density.
With f = φ′ + π + λ′ − sign(λ′)·χ and no limit, this is Eq. 29 in the supplement of Jiao et al. (2023).
Their Eq. 30–34 are the other strategies, and Eq. 12 is the limit.

`form` puts every built-in strategy in one form. `series` and `coefficients` evaluate the integral as a
Fourier series, which is quick. `tails` integrates it in logarithms, where the series is not accurate enough.
These are exact, but know only the paper's body. `grid` serves any strategy and body, and `turns` chooses.
"""
