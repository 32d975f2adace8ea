"""Experiments on sources with known answers: overfitting, and redundancy against its bound."""
