"""The endgame exam: an agent measured against perfect play."""

from checkers_experiments.exam.marking import take_exam
from checkers_experiments.exam.report import ExamResult, Mark, exam_table

__all__ = ["ExamResult", "Mark", "exam_table", "take_exam"]
