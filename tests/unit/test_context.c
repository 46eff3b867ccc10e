#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "runtime/environment.h"
#include "runtime/library.h"

static void libraries_get_short_names(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"MPICH Version:\t4.0.2\nMPICH Release date:\tThu Apr  7", "MPICH 4.0.2"},
        {"Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4", "Open MPI 4.1.4"},
        {"MVAPICH Version:      4.1\nMVAPICH Release date:", "MVAPICH 4.1"},
        {"MVAPICH2 Version      :\t2.3.7\n", "MVAPICH2 2.3.7"},
        {"Intel(R) MPI Library 2021.17 for Linux* OS\n", "Intel MPI 2021.17"},
        {"MPI VERSION    : CRAY MPICH version 8.1.28.29 (ANL base 3.4a2)", "Cray MPICH 8.1.28.29"},
        {"Some MPI 7, built today", "Some MPI 7"},
    };
    for (int index = 0; index < COUNT_OF(cases); index++) {
        char *name = library_name(cases[index][0]);
        assert_string_equal(name, cases[index][1]);
        free(name);
    }
}

static void tuning_is_recorded_and_secrets_are_not(void **state)
{
    (void)state;
    const char *const kept[] = {"UCX_TLS=rc,sm",   "OMPI_MCA_btl=self,vader",
                                "FI_PROVIDER=cxi", "MPIR_CVAR_ASYNC_PROGRESS=1",
                                "SLURM_JOB_ID=12", "UCC_TLS=ucp"};
    const char *const dropped[] = {
        "HOME=/home/u",
        "SLURM_JWT=abc",
        "FI_PSM2_UUID=1",
        "SLURM_EXPORT_ENV=A=b",
        "FI_CXI_AUTH_KEY=1",
        "UCX_api_token=1",
        "I_MPI_DB_PASS=1",
        "OMPI_MCA_orte_precondition_transports=12-34",
        "OMPI_MCA_mca_base_env_list=A=b",
        "UCX_LOG=https://u:p@host/",
        "MPICH_X=password=1",
        "UCX_TLS",
    };
    for (int index = 0; index < COUNT_OF(kept); index++)
        assert_true(environment_is_recorded(kept[index]));
    for (int index = 0; index < COUNT_OF(dropped); index++)
        assert_false(environment_is_recorded(dropped[index]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_get_short_names),
        cmocka_unit_test(tuning_is_recorded_and_secrets_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
