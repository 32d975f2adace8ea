"""Laws of up to four constants, with the range of x over which each is usually measured."""

import numpy as np

NAMES = {each.__name__: each for each in (np.exp, np.log, np.sqrt, np.sin, np.cos, np.tanh)}
NAMES |= {"abs": np.abs, "pi": np.pi}

# The search was tuned on these.
TUNING = {
    "power": ("2.3*x**1.7", 0.5, 20),
    "inverse square": ("410/x**2", 1, 8),
    "power and offset": ("3 + 1.4*x**0.62", 0.1, 50),
    "pendulum": ("2.006*sqrt(x)", 0.1, 3),
    "decay": ("840*exp(-0.031*x)", 0, 120),
    "cooling": ("21 + 64*exp(-x/13)", 0, 60),
    "growth": ("3.9*exp(0.027*(x - 1790))", 1790, 1900),
    "charging": ("4.7*(1 - exp(-x/0.0022))", 0.0001, 0.01),
    "logarithm": ("1.2 + 3.1*log(x)", 0.5, 100),
    "Michaelis-Menten": ("212*x/(0.064 + x)", 0.01, 1.1),
    "hyperbola": ("5/(x + 1.5) + 0.7", 0, 12),
    "logistic": ("72/(1 + exp(2.6 - 0.067*x))", 1, 100),
    "Hill": ("0.1 + 2.3/(1 + (4.2/x)**1.8)", 0.1, 30),
    "Gompertz": ("9*exp(-4*exp(-0.5*x))", 0, 14),
    "Gaussian": ("0.38*exp(-(x - 451.5)**2/33)", 430, 470),
    "Lorentzian": ("1 + 6/(1 + ((x - 2.2)/0.4)**2)", 0, 5),
    "damped": ("3*exp(-0.25*x)*cos(2.4*x + 0.6)", 0, 12),
    "Arrhenius": ("2.1e7*exp(-5200/x)", 280, 400),
    "Planck": ("1.5*x**3/(exp(0.8*x) - 1)", 0.2, 14),
    "Lennard-Jones": ("4*(x**-12 - x**-6)", 0.95, 2.5),
    "two exponentials": ("5*exp(-1.9*x) + 2*exp(-0.21*x)", 0, 10),
    "stretched": ("7*exp(-(x/3)**0.6)", 0.05, 20),
    "Weibull": ("100*(1 - exp(-(x/40)**2.6))", 1, 90),
    "rise and decay": ("6*x*exp(-0.7*x)", 0, 10),
    "relativistic": ("0.511/sqrt(1 - (x/3)**2)", 0.1, 2.85),
    "sinc": ("4*sin(2.2*x)/x", 0.2, 10),
    "x log x": ("0.8*x*log(x)", 1, 60),
    "line and wave": ("0.6*x + 2*sin(1.7*x)", 0, 15),
    "hypotenuse": ("sqrt(9 + 2.2*x**2)", 0, 8),
    "substrate inhibition": ("12*x/(1.5 + x + x**2/6)", 0.1, 25),
    "Stefan-Boltzmann": ("5.67e-8*x**4", 300, 1500),
    "adiabat": ("101*x**-1.4", 0.3, 3),
    "Antoine": ("exp(18.3 - 3816/(x - 46.1))", 280, 440),
    "tanh": ("1.8*tanh(0.45*x)", -8, 8),
    "Fermi-Dirac": ("1/(exp((x - 5.1)/0.26) + 1)", 3, 7),
    "log-normal": ("3*exp(-log(x/4)**2/0.7)", 0.3, 20),
    "Maxwell": ("0.9*x**2*exp(-x**2/7)", 0.1, 8),
    "Morse": ("4.5*(1 - exp(-1.9*(x - 0.74)))**2", 0.4, 3),
    "Bateman": ("11*(exp(-0.15*x) - exp(-1.3*x))", 0.1, 24),
    "van der Waals": ("2.7/(x - 0.33) - 3/x**2", 0.55, 5),
    "van Deemter": ("0.4 + 2.5/x + 0.09*x", 0.5, 25),
    "Yukawa": ("-14*exp(-0.7*x)/x", 0.3, 5),
    "low-pass filter": ("2/sqrt(1 + (x/160)**2)", 5, 1500),
    "Malus": ("7*cos(0.01745*x)**2", 0, 360),
    "critical": ("2.4*(1 - x/630)**0.34", 300, 625),
    "Einstein": ("25*(200/x)**2*exp(200/x)/(exp(200/x) - 1)**2", 20, 400),
    "diode": ("2e-4*(exp(x/0.052) - 1)", -0.1, 0.2),
    "von Bertalanffy": ("85*(1 - exp(-0.3*x))**3", 0.5, 18),
    "catenary": ("1.5*(exp(x/3) + exp(-x/3))", -6, 8),
    "chirp": ("2*sin(0.3*x**2)", 0, 7),
}
# These played no part in tuning.
HELD_OUT = {
    "allometry": ("70*x**0.74", 0.02, 600),
    "Beer-Lambert": ("100*exp(-2.3*x) + 1.5", 0, 2),
    "Nernst": ("0.77 - 0.059*log(x)", 0.001, 10),
    "Langmuir-Freundlich": ("48*(0.3*x)**0.7/(1 + (0.3*x)**0.7)", 0.2, 60),
    "Curie-Weiss": ("3.2/(x - 41)", 50, 300),
    "Wien": ("8*x**-5*exp(-2.5/x)", 0.2, 3),
    "Gaussian dip": ("1 - 0.4*exp(-(x - 656.3)**2/0.5)", 653, 659),
    "sinusoid": ("12 + 7*sin(0.52*x + 2.1)", 0, 36),
    "ring-down": ("5*exp(-x/0.8)*sin(19*x)", 0, 2),
    "soliton": ("3*(1 - tanh((x - 4)/1.3)**2)", 0, 9),
    "Cauchy's dispersion": ("1.5046 + 0.0042/x**2", 0.35, 0.8),
    "specific heat": ("0.7*x + 0.048*x**3", 0.5, 8),
    "dipole on its axis": ("6/(4 + x**2)**1.5", 0, 8),
    "Rayleigh": ("0.5*x*exp(-x**2/8)", 0.1, 7),
    "hopping": ("0.3*exp((900/x)**0.25)", 2, 100),
    "Makeham": ("0.002 + 4e-5*exp(0.095*x)", 20, 90),
    "Rydberg": ("13.6*(1 - 1/x**2)", 1.1, 8),
    "Margules": ("2.1*x*(1 - x)*exp(0.9*x)", 0.02, 0.98),
    "semicircle": ("0.6*sqrt(25 - x**2)", -4.8, 4.8),
    "drag": ("54*tanh(0.18*x)", 0.2, 20),
}
# Mean distance from the Sun in astronomical units, and sidereal period in years.
PLANETS = {
    "Mercury": (0.3871, 0.2408),
    "Venus": (0.7233, 0.6152),
    "Earth": (1.0, 1.0),
    "Mars": (1.5237, 1.8808),
    "Jupiter": (5.2029, 11.862),
    "Saturn": (9.5367, 29.457),
    "Uranus": (19.189, 84.011),
    "Neptune": (30.07, 164.79),
    "Pluto": (39.482, 247.94),
}


def evaluated(expression, x):
    """An expression in x, with NumPy's functions."""
    with np.errstate(all="ignore"):
        return eval(expression, NAMES | {"x": x}) + 0 * x


def measured(law, seed, relative, count=60, noise=0.003):
    """Points of a law, with noise in proportion to each y or else to the spread of y."""
    expression, low, high = law
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(low, high, count)) if seed % 2 else np.linspace(low, high, count)
    y = evaluated(expression, x)
    return x, y + noise * (np.abs(y) if relative else y.std()) * rng.normal(size=count)
