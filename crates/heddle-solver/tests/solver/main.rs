#[test]
fn lint() {
    let catalog = heddle_solver::Catalog::from_files(heddle_solver::Catalog::builtin_files())
        .unwrap_or_else(|e| panic!("{e}"));
    let problems = catalog.lint();
    assert!(
        problems.is_empty(),
        "{}",
        problems.iter().map(|p| p.to_string()).collect::<Vec<_>>().join("\n")
    );
}
