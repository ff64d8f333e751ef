mod against_tofu;
mod generate;
mod reading;
mod unknowns;

use heddle_hcl::syntax::Expr;
use heddle_hcl::{Budget, Evaluated, Evaluator, Scope, Val};

/// Gives each `var.NAME` from a map, and unknown for the rest.
struct Variables(Val, Budget);

impl Scope for Variables {
    fn budget(&self) -> &Budget {
        &self.1
    }

    fn lookup(&self, _kind: &str, name: &str) -> Val {
        self.0.fields().and_then(|fields| fields.get(name).cloned()).into()
    }
}

fn evaluate(text: &str, variables: &Val) -> Evaluated {
    let expression = Expr::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    Evaluator::new(&Variables(variables.clone(), Budget::default()), &[]).evaluate(&expression)
}
