use crate::syntax::{BinaryOperator, UnaryOperator};
use crate::{Evaluated, Invalid, Shape, Val};

pub(crate) fn unary(operator: UnaryOperator, operand: &Val) -> Evaluated {
    Ok(match operator {
        UnaryOperator::Neg => operand.to_number()?.map(|number| Val::number(-number)).into(),
        UnaryOperator::Not => operand.to_bool()?.map(|flag| !flag).into(),
    })
}

pub(crate) fn binary(operator: BinaryOperator, left: Evaluated, right: Evaluated) -> Evaluated {
    use BinaryOperator::{
        And, Div, Eq, Greater, GreaterEq, Less, LessEq, Minus, Mod, Mul, NotEq, Or,
    };
    if matches!(operator, And | Or) {
        return logic(operator == Or, left, right);
    }
    let (left, right) = (left?, right?);
    if matches!(operator, Eq | NotEq) {
        return Ok(equal(&left, &right).map(|same| same == (operator == Eq)).into());
    }
    let (Some(a), Some(b)) = (left.to_number()?, right.to_number()?) else {
        return Ok(Val::Unknown);
    };
    let result = match operator {
        Less => return Ok((a < b).into()),
        LessEq => return Ok((a <= b).into()),
        Greater => return Ok((a > b).into()),
        GreaterEq => return Ok((a >= b).into()),
        Minus => a - b,
        Mul => a * b,
        Div => a / b,
        Mod => a % b,
        _ => a + b,
    };
    // The engines compute with 512 bits, so only results that need no rounding are trusted.
    let is_exact = |number: f64| {
        number.fract() == 0.0 || (number.abs() < 1e6 && (number * 64.0).fract() == 0.0)
    };
    let is_trusted = [a, b, result].into_iter().all(is_exact);
    Ok(if is_trusted { Val::number(result) } else { Val::Unknown })
}

/// `decisive` is the operand that settles the result: true for `||`, false for `&&`.
fn logic(decisive: bool, left: Evaluated, right: Evaluated) -> Evaluated {
    let sides = [left, right].map(|side| match side? {
        Val::Null => Ok(None),
        side => side.to_bool(),
    });
    match sides {
        // Whether an error on the other side counts depends on the engine's version.
        [Err(_), Ok(side)] | [Ok(side), Err(_)] if side != Some(!decisive) => Ok(Val::Unknown),
        [Err(_), _] | [_, Err(_)] => Err(Invalid),
        _ if sides.contains(&Ok(Some(decisive))) => Ok(decisive.into()),
        _ if sides.contains(&Ok(None)) => Ok(Val::Unknown),
        _ => Ok((!decisive).into()),
    }
}

/// A list never equals a tuple, nor a map an object, and [`Val`] does not tell those apart. So
/// two collections that look alike are not known to be equal.
pub(crate) fn equal(left: &Val, right: &Val) -> Option<bool> {
    match (left, right) {
        (Val::Unknown, _) | (_, Val::Unknown) => None,
        (Val::Partial(shapes), other) | (other, Val::Partial(shapes)) => {
            let could_be = |shape: &Shape| match other {
                Val::String(text) => shape.matches(text),
                _ => shape.is_any() || other.is_open(),
            };
            (!shapes.iter().any(could_be)).then_some(false)
        }
        (Val::List(_) | Val::Set(_), Val::List(_) | Val::Set(_)) | (Val::Map(_), Val::Map(_)) => {
            (left.is_known() && right.is_known() && left != right).then_some(false)
        }
        _ => Some(left == right),
    }
}

/// With an open key, this is what the result is if there is one.
pub(crate) fn index(collection: &Val, key: &Val) -> Evaluated {
    match collection {
        _ if *key == Val::Null => Err(Invalid),
        Val::Map(fields) => match key.to_text()? {
            Some(key) => fields.get(&key).cloned().ok_or(Invalid),
            None => {
                let shapes = key.shapes();
                let is_possible = |name: &str| shapes.iter().any(|shape| shape.matches(name));
                let possible = fields.iter().filter(|(name, _)| is_possible(name));
                Ok(Val::one_of(&possible.map(|(_, field)| field).collect::<Vec<_>>()))
            }
        },
        Val::List(items) => match key.to_number()? {
            Some(at) if at >= 0.0 && at.fract() == 0.0 => {
                items.get(at as usize).cloned().ok_or(Invalid)
            }
            Some(_) => Err(Invalid),
            None => Ok(Val::one_of(&items.iter().collect::<Vec<_>>())),
        },
        Val::Unknown | Val::Partial(_) => Ok(Val::Unknown),
        _ => Err(Invalid),
    }
}
