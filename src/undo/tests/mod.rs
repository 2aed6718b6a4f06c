//! Undo, on real files and real repositories.
