#include "runtime/environment.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The innermost launcher first: mpirun often runs inside a Slurm step. */
static const struct {
    const char *name, *rank, *ranks;
} launchers[] = {
    {"Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"the mpiexec of MPICH, MVAPICH or Intel MPI, or srun --mpi=pmi2", "PMI_RANK", "PMI_SIZE"},
    {"Flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"PALS", "PALS_RANKID", "PALS_LOCAL_SIZE"},
    {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

struct launcher environment_launcher(void)
{
    for (int index = 0; index < COUNT_OF(launchers); index++)
        if (getenv(launchers[index].rank))
            return (struct launcher){launchers[index].name, number_in(launchers[index].rank),
                                     number_in(launchers[index].ranks)};
    return (struct launcher){0};
}

/* clang-format off */
static const char *const recorded[] = {
    "MPIR_CVAR_*", "MPICH_*", "MVP_*", "MV2_*", "I_MPI_*", "OMPI_MCA_*", "PRTE_MCA_*", "HYDRA_*",
    "UCX_*", "UCC_*", "HCOLL_*", "FI_*", "PSM2_*", "PSM3_*", "CSP_*", "LD_PRELOAD", "OMP_NUM_THREADS",
    "SLURM_JOB_ID", "SLURM_JOB_NODELIST", "SLURM_JOB_NUM_NODES", "SLURM_JOB_PARTITION",
    "SLURM_CLUSTER_NAME", "SLURM_NTASKS*", "SLURM_TASKS_PER_NODE", "SLURM_CPUS_PER_TASK",
    "SLURM_CPU_BIND*", "SLURM_DISTRIBUTION", "SLURM_MPI_TYPE", "PBS_JOBID", "PBS_QUEUE",
    "LSB_JOBID", "LSB_QUEUE", "FLUX_JOB_ID",
};

/* Open MPI hands its job key down as precondition_transports, and forwards other variables, values
 * included, in lists whose names end in env_list or envars. */
static const char *const secret_names[] = {
    "*KEY*", "*TOKEN*", "*SECRET*", "*PASSW*", "*PASSPHRASE*", "*_PASS", "*_PASS_*", "*_PWD*",
    "*CRED*", "*AUTH*", "*COOKIE*", "*JWT*", "*PRIVATE*", "*LICEN[CS]E*", "*precondition*", "*_uri*",
    "*UUID*", "*_ENV*", "*envar*",
};

static const char *const secret_values[] = {
    "*://*@*", "*key=*", "*token*", "*secret*", "*passw*", "*bearer *", "*-----BEGIN*",
};
/* clang-format on */

static bool matches(const char *text, const char *const *patterns, int count, int flags)
{
    for (int index = 0; index < count; index++)
        if (fnmatch(patterns[index], text, flags) == 0)
            return true;
    return false;
}

bool environment_is_recorded(const char *assignment)
{
    const char *value = strchr(assignment, '=');
    if (!value)
        return false;
    char *name = memory_format("%.*s", (int)(value - assignment), assignment);
    bool is_recorded = matches(name, recorded, COUNT_OF(recorded), 0) &&
                       !matches(name, secret_names, COUNT_OF(secret_names), FNM_CASEFOLD) &&
                       !matches(value + 1, secret_values, COUNT_OF(secret_values), FNM_CASEFOLD);
    free(name);
    return is_recorded;
}
