//! The little linear algebra that a fit needs, in plain arithmetic so that every platform agrees.

pub(super) type Matrix = Vec<Vec<f64>>;

pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

pub(super) fn times(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| dot(row, vector)).collect()
}

pub(super) fn add_scaled(sum: &mut [f64], scale: f64, vector: &[f64]) {
    sum.iter_mut().zip(vector).for_each(|(sum, entry)| *sum += scale * entry);
}

/// Gauss-Jordan elimination, which needs no pivoting because the matrix is positive definite.
pub(super) fn inverse(mut matrix: Matrix) -> Matrix {
    for pivot in 0..matrix.len() {
        let mut pivot_row = matrix[pivot].clone();
        let divisor = std::mem::replace(&mut pivot_row[pivot], 1.0);
        pivot_row.iter_mut().for_each(|entry| *entry /= divisor);
        for row in &mut matrix {
            let factor = std::mem::take(&mut row[pivot]);
            add_scaled(row, -factor, &pivot_row);
        }
        matrix[pivot] = pivot_row;
    }
    matrix
}

#[test]
fn an_inverse_undoes_its_matrix() {
    let matrix = vec![vec![4.0, 1.0, 0.5], vec![1.0, 3.0, -1.0], vec![0.5, -1.0, 2.0]];
    let vector = [1.0, -2.0, 3.0];
    let back = times(&inverse(matrix.clone()), &times(&matrix, &vector));
    assert!(back.iter().zip(vector).all(|(found, expected)| (found - expected).abs() < 1e-12));
}
