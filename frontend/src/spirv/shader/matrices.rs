//! Matrices. As a value, one is an array of its columns.

use rspirv::spirv::Op;
use vulclan_ir::{Builder, Type, Value, Values};

use crate::Result;
use crate::spirv::binary::Inst;
use crate::spirv::body::Body;
use crate::spirv::geometry::dot;

/// The scalars of each column. A vector is one column.
pub struct Matrix(Vec<Values>);

impl Matrix {
    fn rows(&self) -> usize {
        self.0[0].len()
    }

    fn from_fn(columns: usize, rows: usize, entry: impl Fn(usize, usize) -> Value) -> Matrix {
        Matrix((0..columns).map(|column| (0..rows).map(|row| entry(column, row)).collect()).collect())
    }

    fn transposed(&self) -> Matrix {
        Matrix::from_fn(self.rows(), self.0.len(), |column, row| self.0[row][column])
    }

    fn times(&self, b: &Builder, right: &Matrix) -> Option<Matrix> {
        let rows = self.transposed().0;
        let entry = |column: usize, row: usize| dot(b, b.vec(&rows[row]), b.vec(&right.0[column]));
        (self.0.len() == right.rows()).then(|| Matrix::from_fn(right.0.len(), self.rows(), entry))
    }

    /// The determinant without one column and one row, with the sign of that place.
    fn cofactor(&self, b: &Builder, column: usize, row: usize) -> Value {
        let (size, skipping) = (self.rows() - 1, |index: usize, gap: usize| index + usize::from(index >= gap));
        let minor = Matrix::from_fn(size, size, |c, r| self.0[skipping(c, column)][skipping(r, row)]).determinant(b);
        if (column + row).is_multiple_of(2) { minor } else { b.fneg(minor) }
    }

    pub fn determinant(&self, b: &Builder) -> Value {
        match self.0[0][..] {
            [only] => only,
            ref first => {
                dot(b, b.vec(first), b.vec(&(0..first.len()).map(|row| self.cofactor(b, 0, row)).collect::<Values>()))
            }
        }
    }

    pub fn inverse(&self, b: &Builder) -> Matrix {
        let determinant = self.determinant(b);
        Matrix::from_fn(self.rows(), self.rows(), |column, row| b.fdiv(self.cofactor(b, row, column), determinant))
    }

    pub fn columns(&self, b: &Builder) -> Values {
        self.0.iter().map(|column| b.vec(column)).collect()
    }
}

impl Body<'_, '_, '_> {
    pub(super) fn matrix_arithmetic(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        let result = match inst.op {
            Op::Transpose => Some(self.matrix(inst, 0)?.transposed()),
            Op::MatrixTimesScalar => {
                let matrix = self.matrix(inst, 0)?;
                let factor = self.typed(inst, 1, b.ty(matrix.0[0][0]))?;
                Some(Matrix::from_fn(matrix.0.len(), matrix.rows(), |column, row| {
                    b.fmul(matrix.0[column][row], factor)
                }))
            }
            Op::MatrixTimesVector | Op::MatrixTimesMatrix => self.matrix(inst, 0)?.times(b, &self.matrix(inst, 1)?),
            Op::VectorTimesMatrix => self.matrix(inst, 1)?.transposed().times(b, &self.matrix(inst, 0)?),
            Op::OuterProduct => self.matrix(inst, 0)?.times(b, &self.matrix(inst, 1)?.transposed()),
            _ => return Ok(None),
        };
        result.map_or_else(|| inst.malformed("has operands of unlike sizes"), |matrix| Ok(Some(matrix.columns(b))))
    }

    /// An operand that is a matrix or a vector.
    fn matrix(&mut self, inst: &Inst, index: usize) -> Result<Matrix> {
        let b = self.b;
        let columns = self.leaves(inst.word(index)?)?;
        let is_column = |ty: Type| ty.is_float() && ty.lanes <= 4 && ty == b.ty(columns[0]);
        if !(1..=4).contains(&columns.len()) || !columns.iter().all(|&column| is_column(b.ty(column))) {
            return inst.malformed("has an operand that is no matrix");
        }
        Ok(Matrix(columns.iter().map(|&column| b.lanes(column)).collect()))
    }

    pub(super) fn square_matrix(&mut self, inst: &Inst) -> Result<Matrix> {
        let matrix = self.matrix(inst, 0)?;
        if matrix.rows() == matrix.0.len() && matrix.rows() > 1 {
            Ok(matrix)
        } else {
            inst.malformed("needs a square matrix")
        }
    }
}
