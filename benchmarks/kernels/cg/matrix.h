/* The problems of NAS CG, and one rank's part of their matrices. Needs no MPI. */
#pragma once

#include "kernels/cg/layout.h"
#include "kernels/sparse/sparse.h"

struct cg_problem {
    int64_t order;
    int nonzeros; /* random entries in each of the vectors whose outer products make the matrix */
    int iterations;
    double shift;
    double zeta; /* NASA's answer */
};

/* By enum problem_class. */
const struct cg_problem *cg_problem(int problem_class);

/* About how many entries each rank generates. */
double cg_matrix_entries(const struct cg_problem *problem, int ranks);

/* One matrix for each of the layout's stages, for sparse_multiply_mirrored. */
struct sparse **cg_matrix_create(const struct cg_problem *problem, const struct cg_layout *layout);
void cg_matrix_free(struct sparse **stages, const struct cg_layout *layout);
