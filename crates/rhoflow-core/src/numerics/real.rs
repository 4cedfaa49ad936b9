//! The two floating-point types, and the choice of SIMD instructions at run time.

use fearless_simd::{Simd, SimdFloatElement};

/// Compiles `$body` once for each instruction set, and runs the best one that the processor has.
///
/// Only inlined code gains the instructions, so what the body calls must be `#[inline(always)]`.
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
    ($body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), _ => $body)
    };
}
pub(crate) use vectorized;

/// The processor's own vector of `T`.
pub type Vector<T, S> = <T as SimdFloatElement>::Native<S>;

/// Numbers of either type, for what cannot be generic.
pub enum Floats<'a> {
    F32(&'a mut [f32]),
    F64(&'a mut [f64]),
}

/// Evaluates `$body` with `$values` as the slice in some [`Floats`].
macro_rules! with_floats {
    ($values:ident => $body:expr) => {
        match $values {
            $crate::numerics::real::Floats::F32($values) => $body,
            $crate::numerics::real::Floats::F64($values) => $body,
        }
    };
}
pub(crate) use with_floats;

/// `f32` or `f64`.
pub trait Real: num_traits::Float + SimdFloatElement + ndarray::LinalgScalar + Send + Sync {
    /// Whether this is `f64`: it selects the length of polynomial approximations.
    const DOUBLE: bool;

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    fn floats(values: &mut [Self]) -> Floats<'_>;
    /// 2ⁿ, from the sum n + 1.5/ε, whose low bits hold the integer n.
    fn power_of_two(shifted: Self) -> Self;
    fn vector_sin<S: Simd>(simd: S, x: Vector<Self, S>) -> Vector<Self, S>;
    fn vector_cos<S: Simd>(simd: S, x: Vector<Self, S>) -> Vector<Self, S>;
    fn vector_log<S: Simd>(simd: S, x: Vector<Self, S>) -> Vector<Self, S>;
}

macro_rules! real {
    ($type:ty, $variant:ident, $kernels:ident) => {
        impl Real for $type {
            const DOUBLE: bool = size_of::<$type>() == 8;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $type
            }
            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }
            fn floats(values: &mut [Self]) -> Floats<'_> {
                Floats::$variant(values)
            }
            #[inline(always)]
            fn power_of_two(shifted: Self) -> Self {
                Self::from_bits((shifted.to_bits() << (Self::MANTISSA_DIGITS - 1)).wrapping_add(Self::to_bits(1.0)))
            }
            #[inline(always)]
            fn vector_sin<S: Simd>(simd: S, x: Vector<Self, S>) -> Vector<Self, S> {
                elem_simd_math::$kernels::u35::sin(simd, x)
            }
            #[inline(always)]
            fn vector_cos<S: Simd>(simd: S, x: Vector<Self, S>) -> Vector<Self, S> {
                elem_simd_math::$kernels::u35::cos(simd, x)
            }
            #[inline(always)]
            fn vector_log<S: Simd>(simd: S, x: Vector<Self, S>) -> Vector<Self, S> {
                elem_simd_math::$kernels::u35::log(simd, x)
            }
        }
    };
}
real!(f32, F32, f32x);
real!(f64, F64, f64x);
