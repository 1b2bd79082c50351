date: '2027-01-04'
seconds: 45
parameters: profile = full
