"""Storages, recording, planning and evaluation. Knows no device."""
