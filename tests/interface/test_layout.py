"""What import-linter's layers leave open: the files inside one package."""

from graphlib import TopologicalSorter

import grimp


def test_no_file_is_in_an_import_cycle():
    graph = grimp.build_graph("suite", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a CycleError names the files
    assert order.index("suite.core.spec") < order.index("suite.worker")
