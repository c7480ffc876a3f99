"""k-means. Start reading at `fit.py`.

Throughout, `data` holds the rows being clustered, and `state` holds one trial's centres and sums.
`centers` are in the dtype that is returned, and `exact_centers` are their float64 copies, from which
distances are measured. A cluster's mass is the total weight of its rows. A move is a triple of row, old
label and new label. The loss is the weighted sum of squared distances.
"""
