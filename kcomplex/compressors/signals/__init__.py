"""Compressors for arrays of numbers: `signal`, `image`, and `container` for files that hold one.

file   = type byte-order start count other-bytes array                                (`files`)
array  = planes columns channels [alignments] piece+                                  (`arrays`)
piece  = scheme+ flag+ histogram-coded-keys* [[lines] frames predicted-keys] rest+    (`piece`)
scheme = [missing] [lattice] factor [distinct-values]                                 (`channel`)
frame  = [tones] first-key range scale                                                (`prediction`)

`channel` turns values into integer keys and side streams. Running sums of floats on a lattice need
no side stream, since the decoder repeats the additions. `differences` codes keys under a histogram,
and all side streams. `engine` codes them by prediction: `series` or `image_predictor` gives sixteen
predictions, `forecast` blends them into a centre and a spread, and `residual_coder` codes the key.

A series has two recursive least-squares filters of 31 regressors, with all their lower orders, and
then a gradient filter of 256 taps; at `best`, three filters of up to 63. A picture has one weighted
fit on 15 neighbours; at `best`, three. A picture of two or more bytes a value is also tried as a
series with the rows above among its regressors: those filters work in float64, which smooth
computed fields need. A trial settles how fast the filters forget and the mixer learns.
"""
