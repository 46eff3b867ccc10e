"""How to draw it: page layout, matplotlib, gnuplot and the files that they write."""
