# For CMake scripts that use the .NET SDK. Sets DOTNET to its command, if there is one.

# Where ./dev puts it, if the system has none.
set(cache "$ENV{XDG_CACHE_HOME}")
if(NOT cache)
  set(cache "$ENV{HOME}/.cache")
endif()
find_program(DOTNET dotnet HINTS "${cache}/hunch/dotnet-8/lib/dotnet")

set(ENV{DOTNET_CLI_TELEMETRY_OPTOUT} true)
set(ENV{DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE} true)
set(ENV{DOTNET_GENERATE_ASPNET_CERTIFICATE} false)
set(ENV{DOTNET_ADD_GLOBAL_TOOLS_TO_PATH} false)
set(ENV{DOTNET_NOLOGO} true)
set(ENV{DOTNET_SYSTEM_GLOBALIZATION_INVARIANT} true) # so that it needs no ICU

# Builds or packs `project` in the folder `work`, with packages from the folder `feed` alone. It
# leaves no server running, and nothing in the sources or in the user's package cache.
function(dotnet verb project work feed)
  file(REMOVE_RECURSE "${work}")
  file(MAKE_DIRECTORY "${feed}")
  execute_process(
    COMMAND "${DOTNET}" ${verb} "${project}" --configuration Release --verbosity quiet
            --disable-build-servers --source "${feed}" --artifacts-path "${work}"
            "-p:RestorePackagesPath=${work}/packages" -p:NuGetAudit=false -p:RunAnalyzers=false
            -p:UseAppHost=false -p:TreatWarningsAsErrors=true ${ARGN}
    OUTPUT_VARIABLE output ERROR_VARIABLE output RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message("${output}")
    message(FATAL_ERROR "dotnet ${verb} failed for ${project}")
  endif()
endfunction()
