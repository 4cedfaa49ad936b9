//! The label as a function of the input: y = φ(z), where z is linear in x.

use super::{Activation, Cloud, Layout, Network};
use crate::Refusal;
use crate::numerics::expr::Ridge;
use crate::numerics::expr::{Expr, Tape};
use crate::numerics::interval::Interval;
use crate::numerics::linalg::{orthonormal_rows, stacked};
use ndarray::{Array2, ArrayView2, Axis, s};

/// The most variables z1…zk of an expression.
pub const MAX_VARIABLES: usize = 64;
/// A product of unit vectors below this is 0.
const ROUNDING: f64 = 1e-14;

#[derive(Clone, Debug)]
pub struct Target {
    /// Orthonormal rows that span the relevant subspace; they may be shorter than x.
    basis: Array2<f64>,
    /// Takes coordinates in the basis to the arguments of the link.
    map: Array2<f64>,
    link: Link,
}

#[derive(Clone, Debug)]
pub enum Link {
    Expression(Expr, Tape),
    /// One for each of several outputs.
    Expressions(Vec<Expr>, Tape),
    /// Its neurons are in the coordinates of the basis.
    Teacher(Box<Teacher>),
}

/// (1/K) Σ a·σ(w·x + b).
#[derive(Clone, Debug)]
pub struct Teacher {
    pub neurons: Cloud,
    pub layout: Layout,
    pub activation: Activation,
}

impl Target {
    /// φ(Ux). Without `directions`, U picks the first coordinates.
    pub fn expression(function: Expr, directions: Option<ArrayView2<f64>>) -> Result<Self, Refusal> {
        Self::expressions(vec![function], directions)
    }

    /// The same with a function for each output.
    pub fn expressions(mut functions: Vec<Expr>, directions: Option<ArrayView2<f64>>) -> Result<Self, Refusal> {
        let arity = functions.iter().map(Expr::arity).max().unwrap_or(0);
        let default = Array2::eye(arity);
        let directions = directions.map_or(default.view(), ArrayView2::reborrow);
        if arity > directions.nrows() {
            let message = format!("the target names z{arity}, but there are {} directions", directions.nrows());
            return Err(Refusal::new("data.target", message, "give `data.directions` a row for each z"));
        }
        let basis = independent_basis(directions)?;
        let map = directions.slice(s![..arity, ..]).dot(&basis.t());
        let tape = Tape::new(arity, &Vec::from_iter(&functions));
        let link = if functions.len() == 1 {
            Link::Expression(functions.remove(0), tape)
        } else {
            Link::Expressions(functions, tape)
        };
        Ok(Self { basis, map, link })
    }

    /// A network of x, or of Ux if there are `directions`. Rows of w that are shorter than x read its first coordinates.
    pub fn teacher(
        network: &Network,
        activation: Activation,
        directions: Option<ArrayView2<f64>>,
    ) -> Result<Self, Refusal> {
        let (basis, w) = match directions {
            None => (orthonormal_rows(network.w.view(), 1e-10), network.w.clone()),
            Some(rows) if rows.nrows() == network.w.ncols() => (independent_basis(rows)?, network.w.dot(&rows)),
            Some(rows) => {
                let message = format!(
                    "the teacher reads {} inputs, but there are {} directions",
                    network.w.ncols(),
                    rows.nrows()
                );
                return Err(Refusal::new(
                    "data.directions",
                    message,
                    "give a row for each input of the teacher, or no directions",
                ));
            }
        };
        let map = w.dot(&basis.t());
        let neurons = Network { w: map.clone(), ..network.clone() }.cloud();
        Ok(Self {
            basis,
            map,
            link: Link::Teacher(Box::new(Teacher { neurons, layout: network.layout(), activation })),
        })
    }

    /// A function of one direction, as a teacher with one neuron and that activation.
    pub fn as_neuron(&self) -> Option<Teacher> {
        let (Link::Expression(function, _), (1, 1)) = (&self.link, self.map.dim()) else { return None };
        let neurons = Cloud::uniform(ndarray::array![[1.0], [0.0], [self.map[[0, 0]]]]);
        Some(Teacher { neurons, layout: Layout::with_outputs(1), activation: Activation::new(function).ok()? })
    }

    /// A sum of `ridge` functions, as a teacher with a neuron for each.
    pub fn as_teacher(&self, ridge: Ridge) -> Option<Self> {
        let Link::Expression(function, _) = &self.link else { return None };
        let terms = function.as_sum_of(ridge)?;
        let a = terms.iter().map(|term| term.height * terms.len() as f64).collect();
        let map = Array2::from_shape_fn((terms.len(), function.arity()), |(i, j)| terms[i].w[j]).dot(&self.map);
        let name = if ridge == Ridge::Erf { "erf" } else { "relu" };
        let (neurons, sigma) = (Network::scalar(a, None, map.clone()).cloud(), Expr::parse_function(name, "u").ok()?);
        let teacher = Teacher { neurons, layout: Layout::with_outputs(1), activation: Activation::new(&sigma).ok()? };
        Some(Self { basis: self.basis.clone(), map, link: Link::Teacher(Box::new(teacher)) })
    }

    pub fn basis(&self) -> &Array2<f64> {
        &self.basis
    }

    pub fn outputs(&self) -> usize {
        match &self.link {
            Link::Expression(..) => 1,
            Link::Expressions(functions, _) => functions.len(),
            Link::Teacher(teacher) => teacher.layout.outputs(),
        }
    }

    /// Its neurons, if it is a teacher.
    pub fn neurons(&self) -> Option<Teacher> {
        if let Link::Teacher(teacher) = &self.link { Some(Teacher::clone(teacher)) } else { None }
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Takes coordinates in the basis to the arguments of the link: z, or the teacher's w·x.
    pub fn map(&self) -> &Array2<f64> {
        &self.map
    }

    /// The same function, of inputs whose first coordinates are those in its basis.
    pub fn in_own_basis(&self) -> Self {
        Self { basis: Array2::eye(self.basis.nrows()), ..self.clone() }
    }

    /// The same function, with the coordinate axes that it touches as its basis: the hypercube has no other symmetry.
    pub fn on_axes(self) -> Self {
        let touched = |&column: &usize| self.basis.column(column).iter().any(|&x| x != 0.0);
        let columns: Vec<usize> = (0..self.basis.ncols()).filter(touched).collect();
        if columns.len() == self.basis.nrows() && self.basis.iter().all(|&x| x == 0.0 || x.abs() == 1.0) {
            return self;
        }
        self.in_basis(Array2::from_shape_fn((columns.len(), self.basis.ncols()), |(i, j)| f64::from(columns[i] == j)))
    }

    /// The same function in another `basis`, whose span holds its own and whose rows are no shorter.
    pub fn in_basis(&self, basis: Array2<f64>) -> Self {
        let mut factor = self.basis.dot(&basis.slice(s![.., ..self.basis.ncols()]).t());
        // A target that reads a direction by rounding alone would lose its symmetries.
        factor.mapv_inplace(|x| if x.abs() < ROUNDING { 0.0 } else { x });
        self.of_coordinates(basis, factor.view())
    }

    /// The same functions, in a basis of all their directions.
    pub fn in_one_basis(targets: Vec<Self>) -> Vec<Self> {
        if targets.len() == 1 {
            return targets;
        }
        let basis = orthonormal_rows(stacked(targets.iter().map(Self::basis)).view(), 1e-10);
        targets.iter().map(|target| target.in_basis(basis.clone())).collect()
    }

    /// The function whose own coordinates are `factor` times those in a new `basis`.
    pub fn of_coordinates(&self, basis: Array2<f64>, factor: ArrayView2<f64>) -> Self {
        let (map, mut link) = (self.map.dot(&factor), self.link.clone());
        if let Link::Teacher(teacher) = &mut link {
            let outer = teacher.neurons.theta.slice(s![..teacher.layout.w, ..]);
            teacher.neurons.theta = ndarray::concatenate![Axis(0), outer, map.t()].as_standard_layout().into_owned();
        }
        Self { basis, map, link }
    }

    /// Bounds on the link's arguments, over a box of coordinates in the basis.
    pub fn arguments_within(&self, sides: &[Interval]) -> Vec<Interval> {
        let term = |sum: Interval, (&factor, &side): (&f64, &Interval)| sum + Interval::point(factor) * side;
        self.map.rows().into_iter().map(|row| row.iter().zip(sides).fold(Interval::point(0.0), term)).collect()
    }

    /// Bounds on all outputs of the label over such a box.
    pub fn range(&self, sides: &[Interval]) -> Interval {
        let arguments = self.arguments_within(sides);
        let of_output = |output: usize| match &self.link {
            Link::Expression(function, _) => function.range(&arguments),
            Link::Expressions(functions, _) => functions[output].range(&arguments),
            Link::Teacher(teacher) => {
                let Teacher { neurons, layout, activation } = &**teacher;
                let term = |sum: Interval, (i, &argument): (usize, &Interval)| {
                    let [a, b] = [layout.a + output, layout.b].map(|row| Interval::point(neurons.theta[[row, i]]));
                    sum + a * Interval::point(neurons.mass[i]) * activation.function().range(&[argument + b])
                };
                arguments.iter().enumerate().fold(Interval::point(0.0), term)
            }
        };
        (1..self.outputs()).map(of_output).fold(of_output(0), Interval::hull)
    }

    /// The labels of points given as columns of coordinates in the basis, one point after another.
    pub fn values(&self, points: ArrayView2<f64>) -> Vec<f64> {
        let mut arguments = Array2::zeros((self.map.nrows(), points.ncols()));
        ndarray::linalg::general_mat_mul(1.0, &self.map, &points, 0.0, &mut arguments);
        let mut outputs = match &self.link {
            Link::Expression(_, tape) | Link::Expressions(_, tape) => tape.over_columns(&arguments),
            Link::Teacher(teacher) => {
                let Teacher { neurons, layout, activation } = &**teacher;
                arguments += &neurons.theta.row(layout.b).insert_axis(Axis(1));
                let (flat, _) = arguments.into_raw_vec_and_offset();
                let values = activation.tape().columns(flat.len(), &[&flat]).swap_remove(0);
                let values = ArrayView2::from_shape((neurons.count(), points.ncols()), &values).expect("one for each");
                let of_output = |row: usize| (neurons.theta.row(row).dot(&values) / neurons.count() as f64).to_vec();
                (layout.a..layout.b).map(of_output).collect()
            }
        };
        if outputs.len() == 1 {
            return outputs.remove(0);
        }
        (0..points.ncols()).flat_map(|point| outputs.iter().map(move |output| output[point])).collect()
    }
}

fn independent_basis(directions: ArrayView2<f64>) -> Result<Array2<f64>, Refusal> {
    let basis = orthonormal_rows(directions, 1e-7);
    if basis.nrows() < directions.nrows() {
        let message = format!("the {} directions span only {} dimensions", directions.nrows(), basis.nrows());
        return Err(Refusal::new("data.directions", message, "its rows must be independent"));
    }
    Ok(basis)
}
