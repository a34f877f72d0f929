//! Rigs that run the built module under real programs.
