"""Loaded trees and the agents and crowds that run them."""
