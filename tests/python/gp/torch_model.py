"""The paper's model in GPyTorch and in plain PyTorch, at the core's hyperparameters.

Rows are as the core holds them: sorted by arm, with a last column that this model does not use.
"""

import gpytorch
import numpy as np
import torch

LEVELS = torch.tensor([[4.0, 4.0], [4.0, 8.0]], dtype=torch.float64)  # The prior of the arms' levels.


def _parts(theta):
    """Each kernel's coupling and inverse lengths, and each arm's noise variance."""
    kernels = []
    for own in theta[:-2].reshape(2, -1):
        correlation = 1 + (own[2].tanh() - 1) * (1 - torch.eye(2, dtype=theta.dtype))
        kernels.append((torch.outer(own[:2].exp(), own[:2].exp()) * correlation, own[3:].exp()))
    return kernels, (2 * theta[-2:]).exp() + 1e-6


def _tensors(theta, x, y, controls):
    arms = (torch.arange(len(y)) >= controls).long()
    return torch.tensor(theta, requires_grad=True), torch.tensor(x[:, :-1]), torch.tensor(y), arms


def _with_gradient(value, theta):
    value.backward()
    return value.item(), theta.grad.numpy()


def _gpytorch_prior(kernels, x, arms):
    rbf = gpytorch.kernels.RBFKernel().double().requires_grad_(False)
    rbf.lengthscale = 1.0
    covariance = LEVELS[arms][:, arms]
    for coupling, inverse_lengths in kernels:
        covariance = covariance + coupling[arms][:, arms] * rbf(x * inverse_lengths).to_dense()
    return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x), dtype=x.dtype), covariance)


def evidence_by_gpytorch(theta, x, y, controls):
    theta, x, y, arms = _tensors(theta, x, y, controls)
    kernels, noise = _parts(theta)
    likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(noise[arms])
    with gpytorch.settings.fast_computations(False, False, False):
        return _with_gradient(-likelihood(_gpytorch_prior(kernels, x, arms)).log_prob(y), theta)


def posterior_by_gpytorch(theta, x, y, controls, queries):
    """The mean of both outcomes, and the variance of their difference."""
    theta, x, y, arms = _tensors(theta, x, y, controls)
    kernels, noise = _parts(theta.detach())

    class Model(gpytorch.models.ExactGP):
        def forward(self, rows, tasks):
            return _gpytorch_prior(kernels, rows, tasks.ravel())

    model = Model((x, arms), y, gpytorch.likelihoods.FixedNoiseGaussianLikelihood(noise[arms])).eval()
    m = len(queries)
    with gpytorch.settings.fast_computations(False, False, False):
        joint = model(torch.tensor(queries[:, :-1]).repeat(2, 1), torch.arange(2 * m) // m)
    difference = np.kron([-1, 1], np.eye(m))
    variance = np.diag(difference @ joint.covariance_matrix.numpy() @ difference.T)
    return joint.mean.numpy().reshape(2, m).T, variance


def risk_by_autograd(theta, x, y, controls):
    theta, x, y, arms = _tensors(theta, x, y, controls)
    kernels, noise = _parts(theta)
    sigma, cross = LEVELS[arms][:, arms] + noise[arms].diag(), LEVELS[arms][:, 1 - arms]
    unseen = LEVELS.diag()[1 - arms]
    for coupling, inverse_lengths in kernels:
        z = x * inverse_lengths
        half = (z**2).sum(dim=1) / 2
        values = (z @ z.T - half - half[:, None]).exp()
        sigma = sigma + coupling[arms][:, arms] * values
        cross = cross + coupling[arms][:, 1 - arms] * values
        unseen = unseen + coupling.diag()[1 - arms]
    precision = torch.cholesky_inverse(torch.linalg.cholesky(sigma))
    alpha = precision @ y
    variance = unseen - (cross * (precision @ cross)).sum(dim=0)
    risk = ((alpha / precision.diag()) ** 2).mean() + (y * alpha).mean() * variance.mean()
    return _with_gradient(len(y) / 2 * risk.log(), theta)
